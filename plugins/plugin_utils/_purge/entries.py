"""Reads the words of the keep list: as paths, and as names with or without a version."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping

from ...module_utils._scan.model import Copy
from ...module_utils._scan.signatures import PROTOBUF

_SEPARATOR = re.compile(r"[,;\n]|:(?=[/~$])|\s+(?=[/~$])")
_TWO_WORDS = re.compile(r"\b(open|intel|cray|protocol)\s+(mpi|mpich|buffers)\b", re.IGNORECASE)
_LOOSE_VERSION = re.compile(r"\s*([<>~!]?=+|[<>])\s*|\s+(?=v?\d+(?:[.:*]|\s|$))")
_VERSIONED = re.compile(r"(.+?)(?:[<>~!]?=+|[<>@]|[-_/](?=v?\d)|/(?=[a-z-]*(?:stable|backports|security)$))v?(.*)")
_DECORATION = re.compile(r"^(?:[\w-]+::|(?:dpkg|deb|apt|rpm|dnf|conda|pip):)|:\w+$|\.(?:x86_64|aarch64|noarch|i686)$")
_HOME = re.compile(r"(?:~([\w.-]*)|\$HOME|\$\{HOME\})(?=/|$)")
_USER = re.compile(r"\$(?:USER|LOGNAME)\b|\$\{(?:USER|LOGNAME)\}")
_NAME = re.compile(r"[\w.+*?\[\]!:@=<>~-]+")
_SHORTEST_TYPO = 5


def pieces(entry: str) -> list[str]:
    """Several may have been written as one text. A space does not end a path, which may hold one."""
    texts = filter(None, (text.strip().strip("\"'") for text in _SEPARATOR.split(entry)))
    return [piece for text in texts for piece in ([text] if text.startswith(("/", "~", "$")) else words(text))]


def words(text: str) -> list[str]:
    joined = _LOOSE_VERSION.sub(lambda found: found[1] or "=", _TWO_WORDS.sub(r"\1\2", text))
    return list(filter(None, (word.strip("\"'") for word in joined.split())))


def as_paths(piece: str, user: str, homes: Mapping[str, str]) -> list[str]:
    """Its normal forms; none for a name. `~` is the job user's home, and root's, since the purge runs as root."""
    piece = _USER.sub(user, piece.removeprefix("file://"))
    if home := _HOME.match(piece):
        users = [home[1]] if home[1] else [user, "root"]
        return [_normal(homes.get(name, f"/home/{name}") + piece[home.end() :]) for name in users]
    return [_normal(piece)] if "/" in piece else []


def as_names(piece: str) -> list[tuple[str, str]]:
    """Each way to read it as a name and a version, in small letters."""
    whole = piece.lower().replace(".*", "*") if piece.endswith(".*") else piece.lower()
    split = _VERSIONED.fullmatch(whole)
    readings = [(whole, ""), *([(split[1], split[2])] if split else [])]
    return [(_DECORATION.sub("", name), version) for name, version in readings if "/" not in name]


def titles(copy: Copy) -> set[str]:
    """The stems of what people call the software as a whole."""
    others = {PROTOBUF: {"protocolbuffers"}, "openmpi": {"ompi", "mpi"}}.get(copy.kind, {"mpi"})
    return {copy.kind, *others, *filter(None, [stem(copy.vendor)])}


def stem(name: str) -> str:
    """What distributions and their releases agree on: libopenmpi3, libopenmpi3t64 and OpenMPI have one stem."""
    return re.sub("[-_. ]", "", without_release(name.lower()).removeprefix("lib")).replace("devel", "dev")


def without_release(name: str) -> str:
    return re.sub(r"(?<=[a-z])\d+(?:t64)?(?=[-_.]|$)", "", name)


def fits(wanted: str, version: str) -> bool:
    """Whether a version as a person writes it, such as 4.1 or 1:4.1.4-3+b1, is this one."""
    numbers = re.match(r"(?:\d+:)?([\d.]*)", wanted)
    fields = numbers[1].strip(".").split(".") if numbers else []
    return version.split(".")[: len(fields)] == fields


def flaw(piece: str) -> str:
    """Why it can mean nothing on any host; empty if it can."""
    text = _USER.sub("", _HOME.sub("/", piece, count=1))
    if re.search(r"\$|\{\{", text):
        return "Of variables, only $HOME and $USER are known here."
    if "{" in text or "}" in text:
        return "Braces are not expanded."
    if text.startswith(("!", "..")) or text == "." or ("/" not in text and not _NAME.fullmatch(text)):
        return "It is neither a name nor a path that means the same on every host."
    return ""


def is_slip(written: str, meant: str) -> bool:
    """Whether they differ only by case, or by one letter in a word: wrong, missing, extra or swapped with the next.

    Another digit is no slip, but the version that another host has. Nor is another word, as in protobuf-c.
    """
    typed, wanted = (re.split("[-/]", text.lower()) for text in (written, meant))
    is_comparable = written != meant and len(typed) == len(wanted) and len(meant) >= _SHORTEST_TYPO
    return is_comparable and all(map(_is_close, typed, wanted))


def _is_close(one: str, other: str) -> bool:
    start = len(posixpath.commonprefix([one, other]))
    end = len(posixpath.commonprefix([one[start:][::-1], other[start:][::-1]]))
    one, other = one[start : len(one) - end], other[start : len(other) - end]
    is_small = max(len(one), len(other)) <= 1 or (len(one) == 2 and one == other[::-1])
    return is_small and not (one + other).isdigit()


def _normal(path: str) -> str:
    normal = re.sub("^/+", "/", posixpath.normpath(path))
    return "/*" if normal == "/" else normal
