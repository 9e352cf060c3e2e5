#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: examine_journal
short_description: Compare a host with what its journal says was set up (internal)
description:
  - Tells whether a switch is still open, and which of the trust, the names and the scripts were edited or removed.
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
    name: rankzero.stack.verify
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._base.paths import escape
from ..module_utils._journal import activation, operation, transaction
from ..module_utils._model import receipt


def run(prefix: str) -> dict[str, Any]:
    return {
        "changed": False,
        "is_switching": bool(transaction.read(prefix).open_run),
        "altered": _altered(prefix),
        "altered_in_trial": _altered(receipt.trial_owner(prefix)),
    }


def _altered(owner: str) -> list[str]:
    with operation.opened(read_only=True, owner=owner) as journal:
        return [escape(each) for each in activation.altered(journal)]


def main() -> None:
    answer(AnsibleModule({"prefix": {"type": "str", "required": True}}, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
