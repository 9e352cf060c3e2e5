# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: python_env
short_description: Make the stack's Python environment (internal)
description:
  - Installs wheels that the action sent from the store, offline, at the final path.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors
options:
  path:
    description: The environment's folder.
    type: str
    required: true
  state:
    description: Ask whether it is filled, fill it with the wheels, or add the extensions and seal it.
    type: str
    required: true
    choices: ["queried", "filled", "sealed"]
  interpreter:
    description: The Python that it is made from.
    type: str
    default: ""
  wheels:
    description: Files on the host, and their checksums.
    type: dict
    default: {}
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

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import answer
from ..module_utils.stack import venv


def run(path: str, state: str, **contents: Any) -> dict[str, Any]:
    if state == "queried":
        return {"changed": False, "filled": venv.awaits_extensions(path)}
    if state == "filled":
        venv.create(path, contents["interpreter"], contents["wheels"])
        return {"changed": True}
    return {"changed": venv.finish(path, contents["extensions"], contents["imports"], contents["variables"])}


def main() -> None:
    options = {
        "path": {"type": "str", "required": True},
        "state": {"type": "str", "required": True, "choices": ["queried", "filled", "sealed"]},
        "interpreter": {"type": "str", "default": ""},
        "wheels": {"type": "dict", "default": {}},
        "extensions": {"type": "list", "elements": "str", "default": []},
        "imports": {"type": "list", "elements": "str", "default": []},
        "variables": {"type": "dict", "default": {}},
    }
    answer(AnsibleModule(options), run)


if __name__ == "__main__":
    main()
