# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: stack_info
short_description: Check the active stack's files and shells (internal)
description:
  - Reads the receipt. Fails if a file of the stack is damaged, or a shell of the job user finds another program first.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors
options:
  prefix:
    description: The stack's folder.
    type: str
    required: true
  name:
    description: This host's name in the inventory.
    type: str
    required: true
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import answer
from ..module_utils.stack import health


def run(prefix: str, name: str) -> dict[str, Any]:
    return {"changed": False, **health.examine(prefix, name)}


def main() -> None:
    options = {
        "prefix": {"type": "str", "required": True},
        "name": {"type": "str", "required": True},
    }
    answer(AnsibleModule(options, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
