#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: host_info
short_description: Inspect a host (internal)
description:
  - Gathers the platform, the free space, the receipt and every copy of MPI and protobuf.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  settings:
    description: The normalised variables.
    type: dict
    required: true
  present:
    description: The hosts of this run.
    type: list
    elements: str
    required: true
  connecting_user:
    description: The user whose home folder receives transfers.
    type: str
    default: ""
  questions:
    description: What the components want to know. Without any, only the host as a member is inspected.
    type: dict
    default: {}
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _facts
from ..module_utils._base.errors import answer
from ..module_utils._model.facts import Questions
from ..module_utils._model.settings import Settings


def run(settings: Settings, present: list[str], connecting_user: str, questions: Questions) -> dict[str, Any]:
    if questions:
        return {"changed": False, "facts": _facts.gather(settings, set(present), connecting_user, questions)}
    return {"changed": False, "facts": _facts.for_members(settings, set(present))}


def main() -> None:
    options = {
        "settings": {"type": "dict", "required": True},
        "present": {"type": "list", "elements": "str", "required": True},
        "connecting_user": {"type": "str", "default": ""},
        "questions": {"type": "dict", "default": {}},
    }
    answer(AnsibleModule(options, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
