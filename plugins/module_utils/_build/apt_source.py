"""Gets an upstream archive from the distribution's source packages, through the host's own apt sources.

apt works on a private `deb-src` copy of those sources in a temporary folder, so its configuration and lists stay
as they are.
"""

from __future__ import annotations

import re
import shlex
import shutil
import tempfile
from pathlib import Path

from .._base.errors import Refusal
from .._system import commands

_ONE_LINE = re.compile(rb"(?m)^[ \t]*deb(?=[ \t])")
_STANZA = re.compile(rb"(?mi)^Types:.*$")


def download(package: str, version: str, destination: str) -> None:
    if not Path("/etc/apt").is_dir():
        raise _refusal(package, "This host does not use apt.")
    with tempfile.TemporaryDirectory(prefix="rankzero-") as folder:
        apt = ["apt-get", "-q", *_private_options(Path(folder))]
        update = commands.run([*apt, "update"])
        listed = commands.run([*apt, "source", "--only-source", "--print-uris", package], cwd=folder)
        rows = [shlex.split(line) for line in listed.stdout.splitlines() if line.startswith("'")]
        urls = [url for url, name, *__ in rows if name.startswith(f"{package}_{version}.orig.tar.")]
        if not urls:
            offered = f"It offers {rows[0][1]}." if rows else (update.stderr + listed.stderr).strip()[-400:]
            raise _refusal(package, offered)
        # Only the upstream archive: some mirrors lack the rest of the source package.
        fetched = commands.run(["/usr/lib/apt/apt-helper", "download-file", urls[0], f"{folder}/archive"])
        if fetched.returncode:
            raise _refusal(package, fetched.stderr.strip()[-400:])
        shutil.copyfile(f"{folder}/archive", destination)


def _private_options(folder: Path) -> list[str]:
    for name in ("parts", "lists/partial", "cache"):
        (folder / name).mkdir(parents=True)
    for file in (*Path("/etc/apt").glob("sources.list"), *Path("/etc/apt").glob("sources.list.d/*")):
        if file.suffix in (".list", ".sources"):
            text = _STANZA.sub(b"Types: deb-src", _ONE_LINE.sub(b"deb-src", file.read_bytes()))
            (folder / "parts" / file.name).write_bytes(text)
    settings = {
        "Dir::Etc::SourceList": "/dev/null",
        "Dir::Etc::SourceParts": folder / "parts",
        "Dir::State::Lists": folder / "lists",
        "Dir::Cache": folder / "cache",
    }
    return [f"-o{name}={value}" for name, value in settings.items()]


def _refusal(package: str, cause: str) -> Refusal:
    return Refusal(f"apt has no source of {package}.", cause, "Put the archive in the store or on a mirror.")
