#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: resume
short_description: Finish what an earlier run left half done (internal)
description:
  - Brings the journal to rest, and ends an open switch as the other hosts ended it.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  prefix:
    description: The stack's folder.
    type: str
    required: true
  kept_runs:
    description: The ids of the runs whose switch another host has kept.
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._journal import operation, preparation, transaction


def resume(prefix: str, kept_runs: list[str]) -> dict[str, Any]:
    recovered = operation.patiently(lambda: preparation.prepare([], [], stack=prefix))
    switch = operation.patiently(lambda: transaction.settle(prefix, kept_runs))
    return {"changed": recovered or bool(switch), "switch": switch}


def main() -> None:
    options = {
        "prefix": {"type": "str", "required": True},
        "kept_runs": {"type": "list", "elements": "str", "required": True},
    }
    answer(AnsibleModule(options), resume)


if __name__ == "__main__":
    main()
