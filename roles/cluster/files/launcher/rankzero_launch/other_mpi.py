"""Keeps a program of another MPI from running as many worlds of one.

Such a program does not understand our launcher. Each copy would run alone as rank 0, and exit 0. So the launcher sets
a variable that only the other family reads, and that ends its MPI_Init with the cause.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence

UNDER_MPICH = {
    "OMPI_MCA_pml": "started-by-mpich",
    # Unless it is isolated, Open MPI 4 starts a daemon to print for it, which loses the message now and then.
    "OMPI_MCA_ess_singleton_isolated": "1",
    # Open MPI takes the text for a missing component from there.
    "OPAL_PKGDATADIR": os.path.join(os.path.dirname(os.path.dirname(__file__)), "help"),
}
# MPICH prints this as the name of a host that it cannot find. That is no valid name, so it is not looked up.
UNDER_OPEN_MPI = {
    "PMI_PORT": "[this is an MPICH program under the Open MPI of rankzero.stack. Use its own mpiexec or rebuild it]:1"
}


def name_other_libraries(arguments: Sequence[str], library: str, environment: Mapping[str, str]) -> None:
    """A program of another Open MPI gets a whole world, but may then trip over this one's plugins without a word."""
    search_path = f"{os.path.dirname(library)}:{environment.get('LD_LIBRARY_PATH') or '/lib'}"
    for program in filter(None, map(shutil.which, arguments)):
        listed = subprocess.run(
            ["ldd", program], env={**environment, "LD_LIBRARY_PATH": search_path}, capture_output=True, check=False
        )
        for loaded in re.findall(r"(?m)^\s*libmpi(?:ch)?\.so\S* => (/\S+) ", os.fsdecode(listed.stdout)):
            if not os.path.samefile(loaded, library):
                print(
                    f"{program} is linked to {loaded}, not to the Open MPI of rankzero.stack.",
                    "If it fails, start it with its own launcher or rebuild it.",
                    file=sys.stderr,
                )
