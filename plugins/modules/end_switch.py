#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: end_switch
short_description: Keep a switch, or take it back (internal)
description:
  - Going back also takes out the trial. A new ssh key replaces the old one only if the switch is kept.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  prefix:
    description: The stack's folder.
    type: str
    required: true
  run:
    description: The id of the run.
    type: str
    required: true
  state:
    description: The verdict of the fleet.
    type: str
    required: true
    choices: [kept, undone]
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._journal import operation, transaction


def conclude(prefix: str, run: str, state: str) -> dict[str, Any]:
    if state == "kept":
        transaction.keep(prefix, run)
        return {"changed": False}
    return {"changed": operation.patiently(lambda: transaction.go_back(prefix, run))}


def main() -> None:
    options = {
        "prefix": {"type": "str", "required": True},
        "run": {"type": "str", "required": True},
        "state": {"type": "str", "required": True, "choices": ["kept", "undone"]},
    }
    answer(AnsibleModule(options), conclude)


if __name__ == "__main__":
    main()
