"""The versions of the frameworks: those that the user's own environment holds, else those that were asked for."""

# pylint: disable=dangerous-default-value  # a Mapping is read-only, which mypy enforces
from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._base import titles
from ...module_utils._base.errors import Refusal
from .._settings.settings import Settings
from . import catalog, compatibility
from .pep440 import Version

# A name of the compatibility table -> the distributions that bring it, as wheels spell them.
DISTRIBUTIONS = {
    "pytorch": ("torch",),
    "tensorflow": ("tensorflow", "tensorflow_cpu"),
    **{name: (name,) for name in ("mxnet", "torchvision", "horovod", "torch_mpi", "numpy", "mpi4py")},
}
_DEFAULTS = {"pytorch": "2.13.0", "tensorflow": "2.22.0", "mxnet": "1.9.1"}


def find(packages: Mapping[str, Mapping[str, Any]], name: str) -> Mapping[str, Any]:
    return next((packages[each] for each in DISTRIBUTIONS[name] if each in packages), {})


def present_version(own: Mapping[str, Any], name: str) -> str:
    return str(find(own.get("packages", {}), name).get("version", ""))


def wanted_versions(settings: Settings, own: Mapping[str, Any]) -> dict[str, str]:
    """`own` describes rankzero_python_env, and is empty without one."""
    found = {name: _version(name, settings, own) or _DEFAULTS[name] for name in settings["frameworks"]}
    if "torchvision" in settings["components"]:
        matching = catalog.torchvision_for(Version(found["pytorch"]).base_version)
        found["torchvision"] = _version("torchvision", settings, own) or matching
    return found


def builds_pytorch(settings: Settings, own: Mapping[str, Any] = {}) -> bool:
    """On request, and for a release that the extension does not serve, unless the user's environment has that."""
    if "pytorch_mpi" not in settings["components"]:
        return False
    asked = {"torch_mpi": "0", "pytorch": settings["pytorch_version"] or _DEFAULTS["pytorch"]}
    is_too_old = bool(compatibility.broken(asked)) and not present_version(own, "pytorch")
    return settings["pytorch_mpi_method"] == "source" or is_too_old


def pytorch_build(settings: Settings, own: Mapping[str, Any]) -> str:
    """Such as 2.13.0, or 2.13.0+cu126 or +cpu where the build is settled; empty for a stack without PyTorch."""
    version = wanted_versions(settings, own).get("pytorch", "")
    if not (version and present_version(own, "pytorch")):
        return version
    return f"{Version(version).base_version}+{'cu' + own['cuda'].replace('.', '') if own['cuda'] else 'cpu'}"


def _version(name: str, settings: Settings, own: Mapping[str, Any]) -> str:
    asked, plus, variant = str(settings[f"{name}_version"]).partition("+")
    present = present_version(own, name)
    if present and asked and not compatibility.admits(f"=={asked}.*", present):
        raise Refusal(
            f"rankzero_{name}_version is {asked}, but {own['path']} has {titles.named(name, present)}.",
            "Your environment's packages are never upgraded or replaced.",
            "Unset the variable, or install that version there yourself.",
        )
    return present or f"{asked}{'.0' * (asked.count('.') == 1)}{plus}{variant}"
