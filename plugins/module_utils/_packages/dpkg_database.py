"""dpkg's database, as the scan sees every package manager's."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from . import dpkg
from .database import InstalledPackage
from .dpkg import DpkgPackage


class Dpkg:
    manager = "dpkg"
    root = ""

    @staticmethod
    def present() -> bool:
        return dpkg.manages_host()

    def owners(self, paths: Iterable[str]) -> dict[str, str]:
        found = {}
        for path, stems in dpkg.listed_in(paths).items():
            if names := [self._name_of_stem[stem] for stem in stems if stem in self._name_of_stem]:
                found[path] = max(names, key=lambda name: self._packages[name].native)
        return found

    def packages(self) -> dict[str, InstalledPackage]:
        return self._packages

    def files(self, name: str) -> list[str]:
        with contextlib.suppress(FileNotFoundError):
            return dpkg.listed(self._installed[name])
        return []

    @cached_property
    def _known(self) -> dict[str, DpkgPackage]:
        return dpkg.packages()

    @cached_property
    def _native_arch(self) -> str:
        return dpkg.native_arch(self._known)

    @cached_property
    def _installed(self) -> dict[str, DpkgPackage]:
        """dpkg wants the architecture named where it knows a package in several."""
        instances = Counter(package.name for package in self._known.values())
        with_files = (package for package in self._known.values() if package.has_files)
        return {package.name if instances[package.name] == 1 else package.key: package for package in with_files}

    @cached_property
    def _name_of_stem(self) -> dict[str, str]:
        return {package.stem: name for name, package in self._installed.items()}

    @cached_property
    def _providers(self) -> dict[str, list[str]]:
        providers: dict[str, list[str]] = {}
        for name, package in self._installed.items():
            for provided in package.provides:
                providers.setdefault(provided, []).append(name)
        return providers

    @cached_property
    def _packages(self) -> dict[str, InstalledPackage]:
        automatic = dpkg.automatic(self._known)
        return {
            name: InstalledPackage(
                name=name,
                version=re.sub(r"[+~](dfsg|ds|repack).*", "", package.upstream_version),
                source=package.source,
                requires=tuple(self._requirements(package)),
                protection=_protection(package),
                native=self._runs_on(package) == self._native_arch,
                automatic=package.key in automatic,
                recommends=tuple(other for other in package.recommends if other in self._installed),
            )
            for name, package in self._installed.items()
        }

    def _requirements(self, package: DpkgPackage) -> Iterator[tuple[str, ...]]:
        """Versions are not compared. A choice that may be of the wrong version is never relied on alone."""
        for group in package.needs:
            certain: list[str] = []
            doubtful: list[str] = []
            for relation in group:
                wanted_arch = relation.arch or self._runs_on(package)
                for name in self._providers.get(relation.name, ()):
                    other = self._installed[name]
                    if wanted_arch in ("any", self._runs_on(other)) or other.serves_any_arch:
                        (doubtful if relation.version else certain).append(name)
            if certain:
                yield tuple(certain)
            else:
                yield from ((name,) for name in doubtful)

    def _runs_on(self, package: DpkgPackage) -> str:
        return self._native_arch if package.arch == "all" else package.arch


def _protection(package: DpkgPackage) -> str:
    if package.is_essential:
        return "essential to the system"
    return "on hold" if package.selection == "hold" else ""
