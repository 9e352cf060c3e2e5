"""Reads variables as people type them. Each reader returns the clean value, or raises `Unfit`."""

from __future__ import annotations

import difflib
import os
import posixpath
import re
from collections.abc import Callable, Sequence
from typing import Any

import yaml
from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils.paths import within

Reader = Callable[[Any], Any]
_SYSTEM_FOLDERS = ("/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/proc", "/run", "/sbin", "/sys", "/tmp")
_SHARED_FOLDERS = ("/", "/home", "/mnt", "/opt", "/root", "/srv", "/usr", "/usr/local", "/var", "/var/lib")
_OWN_STATE = ("/var/lib/rankzero", "/var/cache/rankzero")


class Unfit(Exception):
    def __init__(self, cause: str, remedy: str) -> None:
        self.cause, self.remedy = cause, remedy


def text(value: Any) -> str:
    if isinstance(value, (list, dict, bool)):
        raise Unfit(f"YAML read it as a {type(value).__name__}, and it takes one word.", "Put one value in quotes.")
    return str(value).strip()


def matching(pattern: str, example: str) -> Reader:
    def read(value: Any) -> str:
        if not re.fullmatch(pattern, text(value)):
            raise Unfit("It has characters or a form that do not belong there.", f"Give it as {example}.")
        return text(value)

    return read


def choice(*offered: str, later: Sequence[str] = ()) -> Reader:
    def read(value: Any) -> str:
        word = text(value).lower().replace("-", "_")
        if word in offered:
            return word
        close = difflib.get_close_matches(word, offered, 1)
        absent = word.replace("_", "") in later
        cause = f"This release does not offer {word} yet." if absent else f"{word!r} is unknown."
        raise Unfit(cause, f"{f'Did you mean {close[0]}? ' if close else ''}Use {' or '.join(offered)}.")

    return read


def each(read_item: Reader, separators: str = ",") -> Reader:
    """A list, or what `-e name=a,b` and `-e name=[a,b]` deliver: one string."""

    def read(value: Any) -> list[Any]:
        if isinstance(value, str) and value.strip().startswith("["):
            try:
                value = yaml.safe_load(value)
            except yaml.YAMLError:
                raise Unfit("It starts like a list, but is none.", "Write it as a,b with no spaces.") from None
        elif not isinstance(value, list):
            value = [item for item in re.split(f"[{separators}]", text(value)) if item.strip()]
        return sorted({read_item(item) for item in value})

    return read


def switch(value: Any) -> bool:
    try:
        return bool(boolean(value))
    except TypeError:
        raise Unfit("It is neither true nor false.", "Use true or false.") from None


def count(value: Any) -> int:
    return int(matching(r"[1-9]\d{0,5}", "a whole number above 0")(value))


def version(value: Any) -> str:
    if isinstance(value, float) and re.fullmatch(r"\d+\.[1-3]", str(value)):
        raise Unfit(f"YAML read it as a number, so it may have been {value}0.", f'Put it in quotes: "{value}0".')
    return str(matching(r"v?\d+(\.\d+){1,2}(\+\w+)?", "numbers with dots, such as 2.13.0")(value)).lstrip("v")


def sha256(value: Any) -> str:
    return str(matching(r"(sha256:)?[0-9a-fA-F]{64}", "64 hexadecimal digits")(value)).lower()[-64:]


def folder(value: Any) -> str:
    return os.path.abspath(os.path.expanduser(text(value)))


def location(value: Any) -> str:
    """A URL, or a folder on the controller."""
    return text(value).rstrip("/") if "://" in text(value) else f"file://{folder(value)}"


def prefix(value: Any) -> str:
    # Compilers, makefiles and the loader's own lists cannot carry spaces, colons or dollar signs.
    plain = matching(r"/[A-Za-z0-9_./+-]{0,80}", "an absolute path of at most 80 letters, digits and _ . + -")
    path = "/" + posixpath.normpath(str(plain(value))).lstrip("/")
    in_usr = within(path, "/usr") and not within(path, "/usr/local")
    if path in _SHARED_FOLDERS or in_usr or any(within(path, other) for other in (*_SYSTEM_FOLDERS, *_OWN_STATE)):
        raise Unfit("The stack needs a folder of its own, outside the system's.", "Use one such as /opt/rankzero.")
    return path
