#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: delete_generations
short_description: Delete old generations (internal)
description:
  - Keeps the active, the previous and the tried one, and any that holds files which were added by hand.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  prefix:
    description: The stack's folder.
    type: str
    required: true
  keep:
    description: The names of other generations that stay, each with the reason.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.prune
"""

import functools

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._prefix import pruning


def main() -> None:
    options = {
        "prefix": {"type": "str", "required": True},
        "keep": {"type": "dict", "required": True},
    }
    module = AnsibleModule(options, supports_check_mode=True)
    answer(module, functools.partial(pruning.prune, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
