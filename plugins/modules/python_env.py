#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: python_env
short_description: Make the stack's Python environment (internal)
description:
  - Installs wheels that the action sent from the store, offline, at the final path.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  path:
    description: The environment's folder.
    type: str
    required: true
  state:
    description: Ask whether it is filled, fill it with the wheels, add a compiled PyTorch, or add the rest and seal it.
    type: str
    required: true
    choices: ["queried", "filled", "extended", "sealed"]
  interpreter:
    description: The Python that it is made from.
    type: str
    default: ""
  wheels:
    description: Files on the host, and their checksums.
    type: dict
    default: {}
  own_sites:
    description: The package folders of the user's own environment, which it is to see.
    type: list
    elements: str
    default: []
  user:
    description: Who makes and owns it, if it is made from the user's own Python.
    type: str
    default: ""
  extensions:
    description: Folders that hold the compiled wheels.
    type: list
    elements: str
    default: []
  imports:
    description: Modules that must import before it is sealed.
    type: list
    elements: str
    default: []
  variables:
    description: The environment in which they are imported.
    type: dict
    default: {}
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._prefix import venv


def run(path: str, state: str, user: str, **contents: Any) -> dict[str, Any]:
    environment = venv.VirtualEnv(path, user or None)
    if state == "queried":
        return {"changed": False, "filled": environment.awaits_extensions()}
    if state == "filled":
        environment.create(contents["interpreter"], contents["wheels"], contents["own_sites"])
        return {"changed": True}
    if state == "extended":
        environment.add_pytorch(contents["extensions"], contents["variables"])
        return {"changed": True}
    return {"changed": environment.finish(contents["extensions"], contents["imports"], contents["variables"])}


def main() -> None:
    options = {
        "path": {"type": "str", "required": True},
        "state": {"type": "str", "required": True, "choices": ["queried", "filled", "extended", "sealed"]},
        "interpreter": {"type": "str", "default": ""},
        "wheels": {"type": "dict", "default": {}},
        "own_sites": {"type": "list", "elements": "str", "default": []},
        "user": {"type": "str", "default": ""},
        "extensions": {"type": "list", "elements": "str", "default": []},
        "imports": {"type": "list", "elements": "str", "default": []},
        "variables": {"type": "dict", "default": {}},
    }
    answer(AnsibleModule(options), run)


if __name__ == "__main__":
    main()
