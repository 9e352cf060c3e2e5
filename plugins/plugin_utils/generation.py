"""What a generation holds: links to the packages, folders of libraries for the loader, and the shell scripts."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ..module_utils import digests
from . import catalog

HEADER = "# Written by rankzero.stack. Changes here are replaced.\n"
_PUT_FIRST = """\
# Puts $2 in front of the list in the variable $1, and drops any earlier generation from it.
__rankzero_first() {{
    eval "__rankzero_rest=\\${{$1-}}:"
    __rankzero_list=$2
    while [ -n "$__rankzero_rest" ]; do
        case ${{__rankzero_rest%%:*}} in
            "" | {prefix}/*) ;;
            *) __rankzero_list=$__rankzero_list:${{__rankzero_rest%%:*}} ;;
        esac
        __rankzero_rest=${{__rankzero_rest#*:}}
    done
    export "$1=$__rankzero_list"
}}
"""
_TIDY = "unset -f __rankzero_first\nunset __rankzero_rest __rankzero_list\n"


def own_libraries(folders: Mapping[str, str], versions: Mapping[str, str]) -> dict[str, str]:
    """Soname -> file: the MPI's and protobuf's own, never the UCX or libfabric that come with them."""
    found = dict.fromkeys(("libmpi.so", "libmpi.so.12"), f"{folders['mpi']}/lib/libmpi.so.12")
    if "protobuf" in folders:
        number = catalog.PROTOBUF_SONAME[catalog.series(versions["protobuf"])]
        sonames = (f"{name}.so.{number}" for name in ("libprotobuf", "libprotobuf-lite", "libprotoc"))
        found |= {soname: f"{folders['protobuf']}/lib/{soname}" for soname in sonames}
    return found


def describe(
    prefix: str,
    folders: Mapping[str, str],
    libraries: Mapping[str, str],
    not_in_cache: Collection[str],
    not_in_shells: Collection[str],
) -> dict[str, Any]:
    """The options of the `generation` module."""
    # ldconfig would file libmpi.so under the soname libmpi.so.12 as well.
    not_in_cache = {*not_in_cache, *(["libmpi.so"] if "libmpi.so.12" in not_in_cache else [])}
    links = {
        **folders,
        **{f"loader/{soname}": file for soname, file in libraries.items() if soname not in not_in_cache},
        **{f"lib/{soname}": file for soname, file in libraries.items() if soname not in not_in_shells},
    }
    path = f"{prefix}/generations/{digests.key([links, _scripts(prefix, '', folders)])}"
    return {"path": path, "links": links, "files": _scripts(prefix, path, folders)}


def _scripts(prefix: str, path: str, folders: Mapping[str, str]) -> dict[str, str]:
    tools = [name for name in ("mpi", "protobuf") if name in folders]
    with_python = [*(["python"] if "python" in folders else []), *tools]

    def script(programs: list[str]) -> str:
        # Resolved paths, so that a running job stays with its generation. The launcher hands its variables to every
        # rank, and a host of another platform has other keys: there, the entries under `current` apply.
        lists = {
            "PATH": [
                *(f"{folders[name]}/bin" for name in programs),
                *(f"{prefix}/current/{name}/bin" for name in programs if name != "mpi"),
            ],
            "LD_LIBRARY_PATH": [f"{path}/lib", f"{prefix}/current/lib"],
            "PKG_CONFIG_PATH": [f"{folders[name]}/lib/pkgconfig" for name in tools],
            "CMAKE_PREFIX_PATH": [folders[name] for name in tools],
        }
        if "protobuf" in folders:
            lists["CPLUS_INCLUDE_PATH"] = [f"{folders['protobuf']}/include"]
            lists["LIBRARY_PATH"] = [f"{folders['protobuf']}/lib"]
        calls = "".join(f"__rankzero_first {name} {':'.join(items)}\n" for name, items in lists.items())
        return f"{HEADER}{_PUT_FIRST.format(prefix=prefix)}{calls}{_TIDY}export MPI_HOME={folders['mpi']}\n"

    return {"env.sh": script(with_python), "tools.sh": script(tools)}
