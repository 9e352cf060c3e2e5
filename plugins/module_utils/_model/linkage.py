"""What the verify role asks the loader about, and what it has to answer."""

from __future__ import annotations

from typing import TypedDict


class BuiltFiles(TypedDict):
    folders: list[str]  # of the receipt
    in_python: dict[str, str]  # by a name among the versions, a piece of the paths in the Python environment
    optional: list[str]  # pieces of the paths of those that load only where their hardware's libraries are


class Linkage(TypedDict):
    files: list[str]
    user: str
    search: dict[str, str]  # the variables of the ranks that steer the loader
    # These are real paths, as the loader reports them. The prefix may lie behind a link.
    homes: dict[str, str]
    mpi_library: str
    user_env: str


class CacheRules(TypedDict, total=False):
    """The options of ldconfig_verify. None, unless the stack is in the loader's cache."""

    present: dict[str, str]
    absent: list[str]
    absent_paths: list[str]
