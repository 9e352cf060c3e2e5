"""Reads the user's own packages from a list or a requirements file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...module_utils._base import addresses
from ...module_utils._base.releases import pip_name
from .._variables import readers
from .._variables.readers import Unfit
from .._versions.pep440 import InvalidRequirement, Requirement

LARGEST_FILE = 4 << 20
_DEEPEST = 10
_HASH = re.compile(r"\s+--hash[= ]\s*(\w+):(\S+)")
_OPTION = re.compile(r"(-\w|--[\w-]+)[=\s]*(.*)")
_NO_BINARY = "--no-binary="
_ARCHIVES = (".whl", ".tar.gz")
_TYPED = "Write it as pip would take it, such as timm or transformers>=4.40."
_ORIGINS = ("-i", "-f", "--index-url", "--extra-index-url", "--find-links", "--trusted-host", "--no-index")


@dataclass(frozen=True)
class Wish:
    requirement: Requirement
    hashes: list[str]  # if the user gave any, the file must have one of them
    from_source: bool

    @property
    def name(self) -> str:
        return wheel_name(self.requirement.name)


def wheel_name(name: str) -> str:
    return pip_name(name).replace("-", "_")


def read(value: Any) -> list[str]:
    """The variable's value as clean lines. A receipt keeps those, without their credentials."""
    if not isinstance(value, list) and readers.text(value).startswith("["):
        value = readers.Each(readers.text)(value)
    elif not isinstance(value, list):
        typed = readers.text(value)
        is_file = re.fullmatch(r"[^@\n]*(/[^\n]*|\.txt|\.in)", typed)
        value = [f"-r {typed}"] if is_file else _split(typed)
    return sorted(set(_lines("\n".join(map(readers.text, value)), None, 0)))


def _split(typed: str) -> list[str]:
    """A comma before a name separates two requirements, unless it is in extras, a password or a query."""
    typed = re.sub(r"://[^/\s]*@|\?\S*[^\s,]", lambda private: private[0].replace(",", "%2C"), typed)
    return re.split(r",\s*(?=[A-Za-z])(?![^\[]*\])", typed)


def wishes(lines: Iterable[str], markers: dict[str, str]) -> list[Wish]:
    """Those of `read`'s lines that concern a host with these environment markers."""
    from_source = {line.removeprefix(_NO_BINARY) for line in lines if line.startswith(_NO_BINARY)}
    parsed = ((Requirement(_HASH.sub("", line)), line) for line in lines if not line.startswith(_NO_BINARY))
    return [
        Wish(each, [digest for __, digest in _HASH.findall(line)], wheel_name(each.name) in from_source)
        for each, line in parsed
        if each.marker is None or each.marker.evaluate({**markers, "extra": ""})
    ]


def _lines(text: str, file: Path | None, depth: int) -> Iterator[str]:
    pending = ""
    for number, typed in enumerate([*text.splitlines(), ""], 1):
        line = pending + re.sub(r"(^|\s)#.*", "", typed).strip()
        line, pending = ("", f"{line[:-1]} ") if line.endswith("\\") else (line.strip(), "")
        option = _OPTION.fullmatch(line)
        if option and option[1] in ("-r", "--requirement"):
            if "://" in option[2]:
                remedy = "Download a requirements file to the controller. Write a package as name @ URL."
                raise Unfit("An address stands where a requirements file's path belongs.", remedy)
            yield from _file((file.parent if file else Path.cwd()) / Path(option[2]).expanduser(), depth)
        elif line:
            try:
                yield from _option(option[1], option[2]) if option else [_requirement(line)]
            except Unfit as unfit:
                place = f"Line {number} of {file}: " if file else ""
                raise Unfit(f"{place}{unfit.cause}", unfit.remedy) from None


def _file(file: Path, depth: int) -> Iterator[str]:
    if depth == _DEEPEST:
        raise Unfit(f"{file} is included by a file that it includes.", "Remove one of those -r lines.")
    if not file.is_file():
        raise Unfit(
            f"{file} is no file on the controller.", "Give its absolute path, such as {{ inventory_dir }}/a.txt."
        )
    if file.stat().st_size > LARGEST_FILE:
        raise Unfit(f"{file} is larger than {LARGEST_FILE >> 20} MiB.", "Name a requirements file.")
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise Unfit(f"{file} cannot be read: {error.strerror}.", "Make it readable for this user.") from None
    if "\0" in text:
        raise Unfit(f"{file} is not UTF-8 text. PowerShell, for one, writes UTF-16.", "Save it as UTF-8.")
    return _lines(text, file, depth + 1)


def _option(name: str, argument: str) -> list[str]:
    if name == "--no-binary" and re.fullmatch(r"[\w.-]+(, ?[\w.-]+)*", argument):
        return [f"{_NO_BINARY}{wheel_name(each.strip())}" for each in argument.split(",")]
    if name in _ORIGINS:
        remedy = "Move it to the controller's pip configuration. For PyTorch's index, set rankzero_pytorch_index_url."
        raise Unfit(f"{name} says where packages come from, which is for pip's configuration to say.", remedy)
    raise Unfit(f"The option {name} is not offered here.", "Use only -r, --hash, and --no-binary with names.")


def _requirement(line: str) -> str:
    for address in addresses.found(line):
        readers.url(address)
    try:
        requirement = Requirement(_HASH.sub("", line))
    except InvalidRequirement:
        raise Unfit(f"{_start_of(line)!r} is no requirement.", _TYPED) from None
    url = urlsplit(requirement.url or "https://")
    if url.scheme not in ("https", "http", "file") or (requirement.url and not url.path.endswith(_ARCHIVES)):
        cause = f"The address of {requirement.name} is not that of a wheel or a .tar.gz, so it cannot be locked."
        raise Unfit(cause, "Name a release, or a source archive that `python -m build --sdist` made.")
    hashes = sorted(_HASH.findall(line))
    if any(kind != "sha256" for kind, __ in hashes):
        raise Unfit(f"{requirement.name} has a hash that is not SHA-256.", "Use --hash=sha256:...")
    return "".join([str(requirement), *(f" --hash=sha256:{digest.lower()}" for __, digest in hashes)])


def _start_of(line: str) -> str:
    """Up to the end of its first address: what follows may be the rest of a credential that has a space."""
    found = addresses.found(line)
    if found and "@" in line.partition(found[0])[2]:
        return f"{line.partition('://')[0]}://..."
    return (line.partition(found[0])[0] + addresses.public(found[0]) if found else line)[:200]
