"""The versions of the frameworks: those that the user's own environment holds, else those that were asked for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._base import titles
from ...module_utils._base.errors import Refusal
from ...module_utils._model.facts import UserEnv
from ...module_utils._model.settings import Settings, by_name
from . import compatibility
from .pep440 import Version

DEFAULTS = {"pytorch": "2.13.0", "tensorflow": "2.22.0", "mxnet": "1.9.1"}
FRAMEWORKS = tuple(DEFAULTS)
_OTHER_NAMES = {"pytorch": ("torch",), "tensorflow": ("tensorflow", "tensorflow_cpu")}


def distributions(name: str) -> tuple[str, ...]:
    """For a name of the compatibility table, the distributions that bring it, as wheels spell them."""
    return _OTHER_NAMES.get(name, (name,))


def find(packages: Mapping[str, Mapping[str, Any]], name: str) -> Mapping[str, Any]:
    return next((packages[each] for each in distributions(name) if each in packages), {})


def present_version(user_env: UserEnv, name: str) -> str:
    return str(find(user_env.get("packages", {}), name).get("version", ""))


def wanted_versions(settings: Settings, user_env: UserEnv) -> dict[str, str]:
    return {
        name: settled_version(name, by_name(settings)[f"{name}_version"], user_env) or DEFAULTS[name]
        for name in settings["frameworks"]
    }


def pytorch_build(settings: Settings, user_env: UserEnv) -> str:
    """Such as 2.13.0, or 2.13.0+cu126 or +cpu where the build is settled; empty for a stack without PyTorch."""
    version = wanted_versions(settings, user_env).get("pytorch", "")
    if not (version and present_version(user_env, "pytorch")):
        return version
    variant = f"cu{user_env['cuda'].replace('.', '')}" if user_env["cuda"] else "cpu"
    return f"{Version(version).base_version}+{variant}"


def settled_version(name: str, typed: str, user_env: UserEnv) -> str:
    """The one in the user's environment, else the one in the variable. Empty if neither has one."""
    asked, plus, variant = typed.partition("+")
    present = present_version(user_env, name)
    if present and asked and not compatibility.admits(f"=={asked}.*", present):
        raise Refusal(
            f"rankzero_{name}_version is {asked}, but {user_env['path']} has {titles.named(name, present)}.",
            "Your environment's packages are never upgraded or replaced.",
            "Unset the variable, or install that version there yourself.",
        )
    if asked.count(".") == 1:
        asked += ".0"
    return present or f"{asked}{plus}{variant}"
