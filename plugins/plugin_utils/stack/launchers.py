"""The scripts through which the stack starts its MPI's launcher.

A program of another MPI does not understand that launcher. Each copy would run alone as rank 0, and exit 0. So the
scripts set a variable that only the other family reads, and that ends its MPI_Init with the cause.
"""

from __future__ import annotations

from ...module_utils.stack.generation import MPI_PACKAGE
from ..cluster.environment import HEADER
from .stack import Stack

CURRENT = "RANKZERO_CURRENT"  # the link to the generation; a trial has its own
# Unless it is isolated, Open MPI 4 starts a daemon to print for it, which loses the message now and then.
_FOR_OPEN_MPI = "OMPI_MCA_pml=started-by-mpich OMPI_MCA_ess_singleton_isolated=1"
# Open MPI prints this when it cannot find the component that OMPI_MCA_pml names.
_OPEN_MPI_HELP = """\
[find-available:not-valid]
This program is linked to Open MPI, but was started by MPICH's mpiexec from
rankzero.stack. Each copy would run alone, as rank 0. Start it with its own
mpirun (`type -a mpirun` lists them), or rebuild it with the stack's mpicc.
"""
# It would otherwise apologise for each of the messages that follow from the first.
_OPEN_MPI_ECHOES = {
    "help-mpi-runtime.txt": ("no-pmix-but", "mpi_init:startup:internal-failure"),
    "help-mpi-errors.txt": ("mpi_errors_are_fatal unknown handle",),
}
# MPICH prints this as the name of a host that it cannot find. That is no valid name, so it is not looked up.
_FOR_MPICH = "[this is an MPICH program under the Open MPI of rankzero.stack. Use its own mpiexec or rebuild it]:1"
# A program of another Open MPI gets a whole world, but may then trip over this one's plugins without saying why.
_NAME_OTHER_LIBRARY = """\
for word; do
    program=$(command -v -- "$word") || continue
    loaded=$(LD_LIBRARY_PATH={home}/lib:${{LD_LIBRARY_PATH:-/lib}} ldd "$program" 2>/dev/null)
    library=$(echo "$loaded" | sed -En 's/^\\s*libmpi(ch)?\\.so\\S* => (\\S+) .*/\\2/p')
    if [ -e "$library" ] && ! [ "$library" -ef {home}/lib/{soname} ]; then
        echo "$program is linked to $library, not to the Open MPI of rankzero.stack." \\
            "If it fails, start it with its own launcher or rebuild it." >&2
    fi
done
"""


def files(stack: Stack, generation: str, mixed: bool) -> dict[str, str]:
    """By their names in the generation. With `mixed`, only the path through `current` is the same on all members."""
    home = f'"${{{CURRENT}:-{stack.prefix}/current}}"/{MPI_PACKAGE}' if mixed else stack.folders["mpi"]
    names = ["mpiexec", "mpirun"]
    if stack.mpi.recipe in ("mpich-wheel", "mpich-source"):
        names.append("mpiexec.hydra")
    found = {}
    if stack.mpi.family == "mpich":
        guard, options = f"export {_FOR_OPEN_MPI} OPAL_PKGDATADIR={generation}/help", ""
        found["help/help-mca-base.txt"] = _OPEN_MPI_HELP
        for file, topics in _OPEN_MPI_ECHOES.items():
            found[f"help/{file}"] = "".join(
                f"[{topic}]\nOpen MPI cannot run under MPICH's mpiexec.\n" for topic in topics
            )
    else:
        guard = _NAME_OTHER_LIBRARY.format(home=home, soname=stack.mpi.soname) + f"export PMI_PORT='{_FOR_MPICH}'"
        options = " -x PMI_PORT"
    for name in names:
        found[f"mpi/bin/{name}"] = f'#!/bin/sh\n{HEADER}{guard}\nexec {home}/bin/{name}{options} "$@"\n'
    return found
