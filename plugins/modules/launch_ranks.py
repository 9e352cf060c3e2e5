#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: launch_ranks
short_description: Run the proofs across the hosts (internal)
description:
  - Launches ranks on every host as the job user, and judges what they report.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  settings:
    description: The normalised variables.
    type: dict
    required: true
  here:
    description: This host's name in the inventory.
    type: str
    required: true
  hosts:
    description: The name, slots and libraries of each host.
    type: list
    elements: dict
    required: true
  proofs:
    description: Those of every component. The stack's versions decide which of them run.
    type: list
    elements: dict
    required: true
  brief:
    description: Run only the C allreduce.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.verify
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._model.proof import Proof
from ..module_utils._model.settings import Settings
from ..module_utils._proof import launch


def run(
    settings: Settings, here: str, hosts: list[dict[str, Any]], proofs: list[dict[str, Any]], brief: bool
) -> dict[str, Any]:
    by_name, of_components = {host["name"]: host for host in hosts}, [Proof(**each) for each in proofs]
    return {"changed": False, **launch.prove(settings, here, by_name, of_components, brief)}


def main() -> None:
    options = {
        "settings": {"type": "dict", "required": True},
        "here": {"type": "str", "required": True},
        "hosts": {"type": "list", "elements": "dict", "required": True},
        "proofs": {"type": "list", "elements": "dict", "required": True},
        "brief": {"type": "bool", "default": False},
    }
    answer(AnsibleModule(options), run)


if __name__ == "__main__":
    main()
