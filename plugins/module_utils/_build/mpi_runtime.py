"""What an MPI needs in the environment, and scripts that give it that."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field
from pathlib import Path

# Open MPI's binaries know only the folder that they were built in. PMIx changed its variable's name; PRRTE came with 5.
PREFIX_VARIABLES = ("OPAL_PREFIX", "PMIX_INSTALL_PREFIX", "PMIX_PREFIX", "PRTE_PREFIX")
HOME = "@HOME@"  # stands for the package in what `write_script` is given
# Open MPI hands only its own variables to remote ranks, whose shell may not have the stack at all.
_FORWARDED = (
    "PATH LD_LIBRARY_PATH UCX_NET_DEVICES UCX_TCP_PORT_RANGE FI_TCP_IFACE FI_TCP_PORT_LOW_RANGE "
    "FI_TCP_PORT_HIGH_RANGE NCCL_SOCKET_IFNAME GLOO_SOCKET_IFNAME MPI4PY_LIBMPI RANKZERO_GENERATION"
)
_FORWARD = """\
for name in {names}; do
    if printenv "$name" >/dev/null; then set -- -x "$name" "$@"; fi
done
"""


@dataclass(frozen=True)
class Runtime:
    library_folders: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)

    def environment(self, *more_folders: str) -> dict[str, str]:
        folders = ":".join([*self.library_folders, *more_folders])
        return {**self.variables, **({"LD_LIBRARY_PATH": folders} if folders else {})}


def write_script(file: Path, program: str, needs: Runtime, forwards: bool) -> None:
    """It starts `program` without env.sh, and finds the package from its own path, which may lead through a link."""
    lines = ["#!/bin/sh\n", 'home=$(cd "${0%/*}/.." && pwd)\n']
    lines += [f"export {name}={_word(value)}\n" for name, value in needs.variables.items()]
    if folders := ":".join(needs.library_folders):
        lines.append(f"export LD_LIBRARY_PATH={_word(folders)}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\n")
    if forwards:
        lines.append(_FORWARD.format(names=" ".join([_FORWARDED, *needs.variables])))
    lines.append(f'exec {_word(program)} "$@"\n')
    file.write_text("".join(lines))
    file.chmod(0o755)


def _word(text: str) -> str:
    return '"$home"'.join(shlex.quote(part) if part else "" for part in text.split(HOME))
