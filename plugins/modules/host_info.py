# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: host_info
short_description: Inspect a host (internal)
description:
  - Gathers the platform, the free space, the receipt and every copy of MPI and protobuf.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors
options:
  prefix:
    description: The stack's folder.
    type: str
    required: true
  user:
    description: The job user.
    type: str
    required: true
  connecting_user:
    description: The user whose home folder receives transfers.
    type: str
    required: true
  interface:
    description: The network interface, or empty for that of the default route.
    type: str
    required: true
  named_paths:
    description: Paths that the user named for the purge.
    type: list
    elements: str
    required: true
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import answer
from ..module_utils.host.facts import gather


def run(**options: Any) -> dict[str, Any]:
    return {"changed": False, "facts": gather(**options)}


def main() -> None:
    options = {
        "prefix": {"type": "str", "required": True},
        "user": {"type": "str", "required": True},
        "connecting_user": {"type": "str", "required": True},
        "interface": {"type": "str", "required": True},
        "named_paths": {"type": "list", "elements": "str", "required": True},
    }
    answer(AnsibleModule(options, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
