#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: quarantine
short_description: List the quarantine, or empty it
description:
  - Lists what was purged or set aside. Emptying deletes for good.
  - What M(rankzero.stack.restore) needs to undo the activation and the prerequisite packages always stays.
author: The Rankzero authors (!UNKNOWN)
attributes:
  check_mode: {support: full, description: Says what would be deleted.}
  diff_mode: {support: none, description: The return values say what changed.}
options:
  empty:
    description:
      - V(leftovers) deletes what a restore set aside or could not put back.
      - V(everything) also deletes what was purged, which can then no longer be restored.
    type: str
    choices: [nothing, leftovers, everything]
    default: nothing
"""

EXAMPLES = r"""
- name: See what the quarantine holds
  rankzero.stack.quarantine:
  register: quarantine

- name: Free the space that a restored stack still takes
  rankzero.stack.quarantine:
    empty: leftovers
"""

RETURN = r"""
held:
  description: What the quarantine holds now, oldest first.
  returned: success
  type: list
  elements: dict
  contains:
    what: {description: The packages or paths., type: str}
    status: {description: V(purged) or V(blocked) or V(leftover)., type: str}
    folder: {description: Where it is kept., type: str}
    size: {description: In bytes., type: int}
deleted:
  description: What this call deleted, in the same form.
  returned: success
  type: list
  elements: dict
summary:
  description: Both lists as lines for people.
  returned: success
  type: list
  elements: str
"""

from dataclasses import asdict
from functools import partial
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._journal import quarantine


def main() -> None:
    module = AnsibleModule(
        argument_spec={"empty": {"type": "str", "choices": quarantine.EMPTYING, "default": "nothing"}},
        supports_check_mode=True,
    )
    answer(module, partial(_quarantine, module.check_mode))


def _quarantine(check_mode: bool, empty: str) -> dict[str, Any]:
    held, deleted = quarantine.empty(empty, check_mode=check_mode)
    verb = "Would delete" if check_mode else "Deleted"
    return {
        "changed": bool(deleted),
        "held": list(map(asdict, held)),
        "deleted": list(map(asdict, deleted)),
        "summary": [*(f"{verb}: {item}" for item in deleted), *map(str, held)] or ["The quarantine is empty."],
    }


if __name__ == "__main__":
    main()
