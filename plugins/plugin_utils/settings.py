"""The `rankzero_` variables, normalised once. Everything else reads the result."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..module_utils.errors import Refusal
from . import values
from .purge_policy import check_named_path

Settings = dict[str, Any]
COMPONENTS = ("protobuf", "python_env", "horovod", "pytorch_mpi", "torchvision")


@dataclass(frozen=True)
class Variable:
    read: values.Reader
    default: Any
    # It decides what the stack is, so it is the same on every host and is kept in the receipt.
    defines_stack: bool = False


def _paths(value: Any) -> Any:
    """An empty string is what an unset shell variable leaves, so it is refused as a path, not read as no paths."""
    return values.each(lambda path: check_named_path(values.text(path)))(value or ([""] if value == "" else []))


_component_list = values.each(values.choice(*COMPONENTS), separators=r",\s")
VARIABLES = {
    "mpi": Variable(values.choice("mpich", later=("hpcx", "existing")), "mpich", True),
    "mpich_source": Variable(values.choice("wheel", "distribution"), "wheel", True),
    "components": Variable(_component_list, ["horovod", "protobuf", "pytorch_mpi"], True),
    "conflicts": Variable(values.choice("purge", "shadow", "report"), "purge"),
    "activation": Variable(values.choice("system", later=("user", "module")), "system", True),
    "pytorch_mpi_method": Variable(values.choice("extension", later=("source",)), "extension", True),
    "prefix": Variable(values.prefix, "/opt/rankzero", True),
    "protobuf_version": Variable(values.version, "3.21.12", True),
    "protobuf_sha256": Variable(values.sha256, "", True),
    "python_version": Variable(values.version, "", True),
    "python_sha256": Variable(values.sha256, "", True),
    "pytorch_version": Variable(values.version, "2.13.0", True),
    "pytorch_index_url": Variable(values.location, "", True),
    "torchvision_version": Variable(values.version, "", True),
    "torchvision_sha256": Variable(values.sha256, "", True),
    "user": Variable(values.matching(r"\w[\w.@-]*", "a user's name"), ""),
    "store": Variable(values.folder, "~/.cache/rankzero"),
    "mirror": Variable(values.location, ""),
    "interface": Variable(values.matching(r"[\w.-]{1,15}", "an interface's name, such as eth0"), ""),
    "slots": Variable(values.count, 0),
    "build_jobs": Variable(values.count, 0),
    "proof_timeout": Variable(values.count, 180),
    "purge_keep": Variable(values.each(values.text), []),
    "purge_paths": Variable(_paths, []),
    "purge_dependents": Variable(values.switch, False),
}
# Variables of the other playbooks, which may sit in the same inventory.
_ELSEWHERE = ("doctor_", "quarantine_")
# What a component role, used alone, takes over from the receipt.
REMEMBERED = (*(name for name, each in VARIABLES.items() if each.defines_stack), "conflicts", "interface", "slots")


def given(variables: Mapping[str, Any]) -> Settings:
    """The variables that the user set, by short name. One that is null or an empty word counts as not set."""
    found = {}
    for name, variable in VARIABLES.items():
        value = variables.get(f"rankzero_{name}")
        if value is None or (value == "" and variable.default == ""):
            continue
        try:
            found[name] = variable.read(value)
        except values.Unfit as unfit:
            raise Refusal(f"rankzero_{name} cannot be {value!r}.", unfit.cause, unfit.remedy) from None
    return found


def complete(*layers: Settings) -> Settings:
    """The defaults, overridden by each layer in turn."""
    settings = {name: variable.default for name, variable in VARIABLES.items()}
    for layer in layers:
        settings.update(layer)
    return {**settings, "store": values.folder(settings["store"])}


def unknown(names: Iterable[str]) -> list[str]:
    """Warnings for variables that nothing reads. A near miss is refused: it might have protected something."""
    warnings = []
    for name in names:
        short = name.removeprefix("rankzero_")
        if short == name or short in VARIABLES or short.startswith(_ELSEWHERE):
            continue
        if close := difflib.get_close_matches(short, VARIABLES, 1, cutoff=0.85):
            raise Refusal(f"There is no variable {name}.", "It looks misspelt.", f"Did you mean rankzero_{close[0]}?")
        warnings.append(f"{name} has no effect: this release has no such variable.")
    return warnings
