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
  settings:
    description: The normalised variables.
    type: dict
    required: true
  connecting_user:
    description: The user whose home folder receives transfers.
    type: str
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
        "settings": {"type": "dict", "required": True},
        "connecting_user": {"type": "str", "required": True},
    }
    answer(AnsibleModule(options, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
