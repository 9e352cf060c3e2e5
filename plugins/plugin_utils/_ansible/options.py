"""An action's options, read from its documentation, so that ansible-doc shows what is checked."""

from __future__ import annotations

import importlib
from typing import Any

from ansible.module_utils.common.yaml import yaml_load


def argument_spec(action: str) -> dict[str, Any]:
    documentation = importlib.import_module(f"...modules.{action}", __package__).DOCUMENTATION
    options = yaml_load(documentation).get("options", {})
    return {name: {key: value for key, value in each.items() if key != "description"} for name, each in options.items()}
