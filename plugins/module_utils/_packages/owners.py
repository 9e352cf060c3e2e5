"""Which of the distribution's packages owns a file."""

from __future__ import annotations

from collections.abc import Iterable

from . import dpkg, rpm


def package_owners(paths: Iterable[str]) -> dict[str, str]:
    """Path to `dpkg:name` or `rpm:name`; unowned paths are absent.

    A link stands for itself. Links among the folders above it, as in a merged /usr, are followed.
    """
    wanted = set(paths)
    owners = {path: f"dpkg:{names[0].partition(':')[0]}" for path, names in dpkg.listed_in(wanted).items()}
    if (rest := wanted - owners.keys()) and rpm.Rpm.present():
        owners.update({path: f"rpm:{names[0]}" for path, names in rpm.listed_in(rest).items()})
    return owners
