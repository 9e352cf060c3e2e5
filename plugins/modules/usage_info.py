#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: usage_info
short_description: Find the generations that processes use (internal)
description:
  - Looks at what each process has loaded, and at its environment.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  prefix:
    description: The stack's folder.
    type: str
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.prune
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._model import receipt
from ..module_utils._prefix import pruning
from ..module_utils._system import prefix_place


def run(prefix: str) -> dict[str, Any]:
    prefix_place.check_owners(prefix)
    return {"changed": False, "in_use": pruning.in_use(prefix), "prefix_peers": receipt.require(prefix)["hosts"]}


def main() -> None:
    answer(AnsibleModule({"prefix": {"type": "str", "required": True}}, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
