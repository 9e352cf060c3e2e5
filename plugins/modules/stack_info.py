#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: stack_info
short_description: Check the active stack's files, shells and libraries (internal)
description:
  - Fails if a file is damaged, or if a shell or the loader finds something else first.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  settings:
    description: The normalised variables.
    type: dict
    required: true
  name:
    description: This host's name in the inventory.
    type: str
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.verify
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import answer
from ..module_utils.stack import health


def run(settings: dict[str, Any], name: str) -> dict[str, Any]:
    return {"changed": False, **health.examine(settings, name)}


def main() -> None:
    options = {
        "settings": {"type": "dict", "required": True},
        "name": {"type": "str", "required": True},
    }
    answer(AnsibleModule(options, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
