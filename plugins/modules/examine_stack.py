#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: examine_stack
short_description: Check the stack's files and the job user's shells (internal)
description:
  - Fails if a file is damaged, or if a shell finds something else first.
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
  present:
    description: The hosts of this run.
    type: list
    elements: str
    required: true
  built:
    description: Where the files are whose linkage is to be checked.
    type: dict
    required: true
  stage:
    description: V(verify) reads every file.
    type: str
    required: true
    choices: [verify, unchanged, trial, switched]
  asks_loader:
    description: Also return what M(rankzero.stack.ldconfig_verify) and M(rankzero.stack.linkage_info) would.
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
from ..module_utils._model.linkage import BuiltFiles
from ..module_utils._model.settings import Settings
from ..module_utils._prefix import health


def run(
    settings: Settings, name: str, present: list[str], built: BuiltFiles, stage: str, asks_loader: bool
) -> dict[str, Any]:
    return {"changed": False, **health.examine(settings, name, present, built, stage, asks_loader)}


def main() -> None:
    options = {
        "settings": {"type": "dict", "required": True},
        "name": {"type": "str", "required": True},
        "present": {"type": "list", "elements": "str", "required": True},
        "built": {"type": "dict", "required": True},
        "stage": {"type": "str", "required": True, "choices": health.STAGES},
        "asks_loader": {"type": "bool", "default": False},
    }
    answer(AnsibleModule(options, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
