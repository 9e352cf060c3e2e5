"""The distribution's packages in one file, for hosts that cannot reach its archive.

It holds all that the wanted ones depend on, whatever the host that downloads them has installed.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._base import digests
from .._base.errors import Refusal
from .._base.phrases import one_line, some
from .._packages import dpkg
from .._system import commands
from .._system.programs import call

_NO_CACHE = {"Dir::Cache::pkgcache": "", "Dir::Cache::srcpkgcache": ""}


def download(names: Sequence[str], destination: str) -> list[str]:
    """Changes nothing of the package manager's. Returns the files that it packed."""
    with _folder() as folder:
        if dpkg.manages_host():
            (folder / "files/partial").mkdir()
            private = {"Dir::State::status": os.devnull, "Dir::Cache::archives": folder / "files"}
            apt = ["apt-get", "--quiet", *_options(folder, private)]
            steps = [[*apt, "update"], [*apt, "install", "--yes", "--download-only", "--no-install-recommends", *names]]
        else:
            steps = [["dnf", "download", "--resolve", "--alldeps", f"--destdir={folder}/files", *names]]
        for step in steps:
            if (done := commands.run(step)).returncode:
                cause = one_line(done.stderr, 1000)
                remedy = "Write the lock with a host that reaches its distribution's archive."
                raise Refusal(f"{some(names)} could not be downloaded for the store.", cause, remedy)
        files = sorted(file for file in folder.glob("files/*") if file.suffix in (".deb", ".rpm"))
        with tarfile.open(destination, "w") as tar:
            for file in files:
                tar.add(file, file.name)
        return [file.name for file in files]


@contextlib.contextmanager
def as_source(archive: str, sha256: str) -> Iterator[list[str]]:
    """Arguments with which apt-get or dnf installs from `archive` alone."""
    digests.check_arrival(archive, sha256)
    with _folder() as folder:
        with tarfile.open(archive) as tar:
            for member in tar:
                if content := tar.extractfile(member):
                    with (folder / "files" / os.path.basename(member.name)).open("wb") as file:
                        shutil.copyfileobj(content, file)
        files = sorted(folder.glob("files/*"))
        yield _for_apt(folder, files) if dpkg.manages_host() else _for_dnf(files)


def _for_apt(folder: Path, files: Sequence[Path]) -> list[str]:
    """It is trusted because the lock file vouches for the whole archive."""
    stanzas = (
        f"{call(['dpkg-deb', '--field', str(file)])}"
        f"Filename: ./{file.name}\nSize: {file.stat().st_size}\nSHA256: {digests.of_file(file)}\n\n"
        for file in files
    )
    (folder / "files/Packages").write_bytes(os.fsencode("".join(stanzas)))
    (folder / "sources.list").write_text(f"deb [trusted=yes] file:{folder}/files ./\n")
    options = _options(folder, {"Dir::Etc::SourceList": folder / "sources.list", "Dir::Etc::SourceParts": os.devnull})
    call(["apt-get", "--quiet", *options, "update"])
    return options


def _for_dnf(files: Sequence[Path]) -> list[str]:
    return ["--disablerepo=*", *(str(file) for file in files if commands.run(["rpm", "--query", file.stem]).returncode)]


def _options(folder: Path, more: dict[str, object]) -> list[str]:
    (folder / "lists/partial").mkdir(parents=True)
    return [f"-o{name}={value}" for name, value in {"Dir::State::Lists": folder / "lists", **_NO_CACHE, **more}.items()]


@contextlib.contextmanager
def _folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="rankzero-packages-", dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)  # apt reads as a user of its own
        Path(folder, "files").mkdir()
        yield Path(folder)
