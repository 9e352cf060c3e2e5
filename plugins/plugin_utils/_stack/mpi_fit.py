"""Whether the chosen MPI goes with the cluster's Slurm, and with its fabric."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._base.errors import Refusal
from ...module_utils._model.settings import Settings
from ...module_utils._scan.signatures import AWS_FOLDER
from .._components import registry

_PMI_PLUGINS = {"mpich": ("pmi2", "cray_shasta"), "openmpi": ("pmix",)}


def pmi(family: str, asked: str, offered: Sequence[str]) -> str:
    """srun's plugin for it. With another, every rank would start as a world of its own."""
    wanted = [asked] if asked else _PMI_PLUGINS[family]
    if not (fitting := [plugin for plugin in wanted if plugin in offered]):
        raise Refusal(
            "This Slurm cannot start the ranks of this MPI.",
            f"They need `srun --mpi={wanted[0]}`, and `srun --mpi=list` offers {', '.join(offered) or 'no PMI'}.",
            "MPICH goes with pmi2, and HPC-X and Open MPI with pmix. Change rankzero_mpi, or name the plugin that "
            "your MPI was built for in rankzero_slurm_mpi.",
        )
    return fitting[0]


def efa_warning(settings: Settings) -> str:
    if not (risk := registry.MPIS[settings["mpi"]].risk_on_efa(settings)):
        return ""
    return (
        f"AWS does not support rankzero_mpi: {settings['mpi']} on EFA; it {risk}. AWS's own choice is "
        f"rankzero_mpi: existing with rankzero_mpi_prefix: {AWS_FOLDER}/openmpi."
    )
