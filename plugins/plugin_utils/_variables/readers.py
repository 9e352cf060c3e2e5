"""Reads variables as people type them. Each reader returns the clean value, or raises `Unfit`."""

from __future__ import annotations

import contextlib
import difflib
import os
import posixpath
import re
import shlex
from collections.abc import Callable
from typing import Any

import yaml
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._base import addresses
from ...module_utils._base.paths import nearest, within
from .._store import checkouts
from .._versions import catalog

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


class Choice:
    def __init__(self, *offered: str) -> None:
        self.offered = offered

    def __call__(self, value: Any) -> str:
        word = text(value).lower().replace("-", "_")
        if found := {word, word.replace("_", "")} & set(self.offered):
            return found.pop()
        close = difflib.get_close_matches(word, self.offered, 1)
        suggestion = f"Did you mean {close[0]}? " if close else ""
        raise Unfit(f"{word!r} is unknown.", f"{suggestion}Use {' or '.join(self.offered)}.")


class Each:
    """A list, or what `-e name=a,b` and `-e name=[a,b]` deliver: one string."""

    def __init__(self, read_item: Reader, separators: str = ",") -> None:
        self.read_item, self._separators = read_item, separators

    def __call__(self, value: Any) -> list[Any]:
        if isinstance(value, str) and value.strip().startswith("["):
            try:
                value = yaml.safe_load(value)
            except yaml.YAMLError:
                raise Unfit("It starts like a list, but is none.", "Write it as a,b with no spaces.") from None
        elif not isinstance(value, list):
            value = [item for item in re.split(f"[{self._separators}]", text(value)) if item.strip()]
        return sorted({self.read_item(item) for item in value})


def true_or_false(value: Any) -> bool:
    try:
        return bool(boolean(value))
    except TypeError:
        raise Unfit("It is neither true nor false.", "Use true or false.") from None


def count(value: Any) -> int:
    return int(matching(r"[1-9]\d{0,5}", "a whole number above 0")(value))


def version(series: str) -> Reader:
    """YAML and INI read the version 3.10 as the number 3.1. The pattern `series` tells which it can have been."""

    def read(value: Any) -> str:
        if isinstance(value, float):
            value, *others = [each for each in (f"{value}", f"{value}0") if re.fullmatch(series, each)] or [str(value)]
            if others:  # quotes would not help: an INI host line loses them before its value is read
                cause = f"Ansible read it as a number, so it may have been {value} or {others[0]}."
                raise Unfit(cause, f"Write it with a v in front: v{value} or v{others[0]}.")
        return str(matching(r"v?\d+(\.\d+){1,2}(\+\w+)?", "numbers with dots, such as 2.13.0")(value)).lstrip("v")

    return read


def sha256(value: Any) -> str:
    return str(matching(r"(sha256:)?[0-9a-fA-F]{64}", "64 hexadecimal digits")(value)).lower()[-64:]


def port_range(value: Any) -> list[int]:
    typed = "-".join(map(str, value)) if isinstance(value, list) else text(value)
    if isinstance(value, int):
        raise Unfit("It is one number.", "Write a range such as 50000-50200.")
    if not typed:
        return []
    low, high = map(int, re.findall(r"\d+", matching(r"\[?\d{1,5} *[-:,] *\d{1,5}\]?", "50000-50200")(typed)))
    if not 1024 <= low <= high - 15 <= 65535 - 15:
        raise Unfit(
            "A range runs upwards, between 1024 and 65535, over 16 ports or more.", "Use one such as 50000-50200."
        )
    return [low, high]


def memlock(value: Any) -> str:
    return str(matching(r"unlimited|[1-9]\d{0,11}", "unlimited, or a number of KiB")(text(value).lower()))


def gibibytes(value: Any) -> str:
    """As ccache spells it."""
    typed = matching(r"(?i)[1-9]\d{0,4} ?(Gi?B?)?", "a number of GiB, such as 25")(value)
    return re.sub(r"\D", "", typed) + "Gi"


def gpu_architecture(value: Any) -> str:
    """8.0, 80, sm_80 and 9.0a are all in use."""
    typed = matching(r"(?i)(sm_?|compute_)?\d{1,2}\.?\d[af]?(\+ptx)?", "a compute capability, such as 8.0")(value)
    digits = re.sub(r"\D", "", typed)
    return f"{digits[:-1]}.{digits[-1]}"


def words(value: Any) -> list[str]:
    """A list, or one string that a shell would split. The order stays."""
    try:
        return [text(word) for word in value] if isinstance(value, list) else shlex.split(text(value))
    except ValueError as error:
        raise Unfit(f"{error}.", "Give it as a list, or correct its quotes.") from None


def host_folder(value: Any) -> str:
    plain = matching(r"/[\w./+@=-]{0,200}", "an absolute path of letters, digits and _ . + @ = -")
    return "/" + posixpath.normpath(str(plain(value))).lstrip("/")


def url(typed: str) -> str:
    """With its credential, which `explicit.read` takes out."""
    is_local = typed.removeprefix(checkouts.GIT).startswith("file://")
    if not is_local and (addresses.found(typed) != [typed] or addresses.is_garbled(typed)):
        raise Unfit(
            "An address in it has a space, or its host and port cannot be told from the rest.",
            "Write https://USER:PASSWORD@server/path, with a space as %20, / as %2F, ? as %3F, # as %23 and any other "
            "@ as %40.",
        )
    return typed


def _without_final_slash(typed: str) -> str:
    """That of the path. A query may end in one too, and needs it."""
    return re.sub(r"^[^?#]*", lambda start: start[0].rstrip("/"), typed)


def file_or_url(value: Any) -> str:
    typed = text(value).removeprefix("file://")
    return url(typed) if "://" in typed else _path_for_url(typed)


def _path_for_url(typed: str) -> str:
    """A path is shown whole, so a mistyped address must not pass for one."""
    if re.match(r"[^/~].*[@?]", typed) and not os.path.exists(typed):
        raise Unfit("It is no address, and no path on the controller.", "Begin an address with https://.")
    return folder(typed)


def tree(value: Any) -> str:
    """An archive's URL, git+URL@REF, or a path on the controller. A tag such as v2.6.0 is one of PyTorch's own."""
    typed = _without_final_slash(url(text(value))) if "://" in text(value) else text(value).rstrip("/")
    if re.fullmatch(r"v?\d+\.\d+\.\d+(-rc\d+)?", typed):
        return f"{checkouts.GIT}{catalog.PYTORCH_REPOSITORY}@v{typed.removeprefix('v')}"
    shown = addresses.hidden(typed)
    is_archive = re.search(r"\.(tar(\.\w+)?|tgz|zip)$", shown)
    if is_archive or not re.match(r"git\+|(https?|ssh|git)://|[\w.-]+@[\w.-]+:", typed):
        return file_or_url(typed)
    # git has no use for a query, and a ref that lost its end would be another one.
    loses_its_end = re.findall("[?#].*", typed) != re.findall("[?#].*", shown)
    if loses_its_end or checkouts.split(checkouts.GIT + shown.removeprefix(checkouts.GIT)) is None:
        raise Unfit("It is no git address.", "Write it as git+https://server/owner/pytorch@REF, with no ? or #.")
    return checkouts.GIT + typed.removeprefix(checkouts.GIT)


def variables(value: Any) -> dict[str, str]:
    """A mapping, or words such as USE_GLOO=0. YAML reads ON and OFF as booleans; they become 1 and 0."""
    if isinstance(value, str) and value.strip().startswith("{"):
        with contextlib.suppress(yaml.YAMLError):
            value = yaml.safe_load(value)
    if not isinstance(value, dict):
        pair = matching(r"\w+=.*", "a mapping, or as words such as USE_GLOO=0")
        value = dict(pair(word).split("=", 1) for word in words(value))
    name = matching(r"[A-Za-z_]\w*", "a mapping from names such as USE_GLOO to their values")
    typed = {name(key): int(each) if isinstance(each, bool) else each for key, each in value.items()}
    return {key: "" if typed[key] is None else text(typed[key]) for key in sorted(typed)}


def folder(value: Any) -> str:
    return os.path.abspath(os.path.expanduser(text(value)))


def task_file(value: Any) -> str:
    """Checked now: Ansible would read it only when the switch is due."""
    path = folder(value)
    try:
        with open(path, "rb") as file:
            tasks = yaml.compose(file, yaml.SafeLoader)
    except OSError as error:
        remedy = "Give its absolute path, such as {{ playbook_dir }}/drain.yml."
        raise Unfit(f"{path} cannot be read on the controller: {error.strerror}.", remedy) from None
    except yaml.YAMLError as error:
        raise Unfit(f"It is no YAML: {' '.join(str(error).split())}.", "Correct that line.") from None
    is_playbook = tasks and any(
        key.value == "hosts" for each in tasks.value if isinstance(each, yaml.MappingNode) for key, __ in each.value
    )
    if not isinstance(tasks, yaml.SequenceNode) or is_playbook:
        raise Unfit("It is no list of tasks.", "Write it as you would a file for include_tasks.")
    return path


def location(value: Any) -> str:
    """A URL, or a folder on the controller."""
    typed = text(value)
    return _without_final_slash(url(typed)) if "://" in typed else f"file://{_path_for_url(typed)}"


def store_url(value: Any) -> str:
    typed = matching(r"(?i)(s3|https?)://[^/?#].*", "s3://bucket/folder or https://server/folder")(value)
    scheme, __, rest = _without_final_slash(url(typed)).partition(":")
    if scheme.lower() == "s3" and addresses.public(typed) != typed:
        raise Unfit("S3 takes no credential from an address.", "Leave it out, and set AWS_PROFILE on the controller.")
    return f"{scheme.lower()}:{rest}"


def report_file(value: Any) -> str:
    """The JSON file, whichever of the two was named."""
    path = re.sub(r"(?i)\.(json|html?)$", "", folder(value)) + ".json"
    place = nearest(os.path.dirname(path))
    if os.path.isdir(folder(value)) or not (place.is_dir() and os.access(place, os.W_OK)):
        raise Unfit(f"It is a folder, or this user cannot make a file in {place}.", "Name a file such as report.json.")
    return path


def generation(value: Any) -> str:
    """Its name, its folder or its env.sh."""
    typed = matching(r"(/\S+/generations/)?[0-9a-f]{12}(/|/env\.sh)?", "a folder under generations, in quotes")(value)
    return str(re.findall(r"[0-9a-f]{12}", typed)[-1])


def prefix(value: Any) -> str:
    # Compilers, makefiles and the loader's own lists cannot carry spaces, colons or dollar signs.
    plain = matching(r"/[A-Za-z0-9_./+-]{0,80}", "an absolute path of at most 80 letters, digits and _ . + -")
    path = "/" + posixpath.normpath(str(plain(value))).lstrip("/")
    in_usr = within(path, "/usr") and not within(path, "/usr/local")
    if path in _SHARED_FOLDERS or in_usr or any(within(path, other) for other in (*_SYSTEM_FOLDERS, *_OWN_STATE)):
        raise Unfit("The stack needs a folder of its own, outside the system's.", "Use one such as /opt/rankzero.")
    return path
