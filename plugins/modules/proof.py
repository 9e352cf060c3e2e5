# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: proof
short_description: Run the proofs across the hosts (internal)
description:
  - Launches ranks on every host as the job user, and judges what they report.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors
options:
  prefix:
    description: The stack's folder.
    type: str
    required: true
  hosts:
    description: The name, slots and MPI library of each host.
    type: list
    elements: dict
    required: true
  timeout:
    description: Seconds that one proof may take.
    type: int
    required: true
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import answer
from ..module_utils.proof import launch


def run(prefix: str, hosts: list[dict[str, Any]], timeout: int) -> dict[str, Any]:
    return {"changed": False, "proofs": launch.prove(prefix, hosts, timeout)}


def main() -> None:
    options = {
        "prefix": {"type": "str", "required": True},
        "hosts": {"type": "list", "elements": "dict", "required": True},
        "timeout": {"type": "int", "required": True},
    }
    answer(AnsibleModule(options), run)


if __name__ == "__main__":
    main()
