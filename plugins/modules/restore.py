#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: restore
short_description: Put the host back as it was before the stack came
description:
  - Undoes one stack's steps in the journal, newest first. Packages and accounts go with the host's last stack.
  - It overwrites nothing that appeared since. What it cannot put back stays in the quarantine and is returned in
    RV(problems); the next call tries again.
author: The Rankzero authors (!UNKNOWN)
attributes:
  check_mode: {support: full, description: Says what would be undone and what can be seen to be in the way.}
  diff_mode: {support: none, description: The return values say what changed.}
options:
  prefix:
    description: The stack's folder. By default C(/opt/rankzero), or that of the host's only stack.
    type: str
    default: ""
"""

EXAMPLES = r"""
- name: Undo everything
  rankzero.stack.restore:
  register: result
  failed_when: result is failed or result.problems | length > 0
"""

RETURN = r"""
restored:
  description: What came back from the quarantine.
  returned: success
  type: list
  elements: str
removed:
  description: What the stack had added and is now gone.
  returned: success
  type: list
  elements: str
remarks:
  description: What was set aside, or stays on purpose.
  returned: success
  type: list
  elements: str
problems:
  description: What could not be undone, and why.
  returned: success
  type: list
  elements: str
summary:
  description: The lists other than RV(problems), shortened for people.
  returned: success
  type: list
  elements: str
complaint:
  description: RV(problems) as a message for people, with the remedy. Empty if there are none.
  returned: success
  type: str
"""

from functools import partial
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._base.paths import escape_all
from ..module_utils._journal import operation, restoration


def main() -> None:
    module = AnsibleModule(argument_spec={"prefix": {"type": "str", "default": ""}}, supports_check_mode=True)
    answer(module, partial(_restore, module.check_mode))


def _restore(check_mode: bool, prefix: str) -> dict[str, Any]:
    work = partial(restoration.restore, prefix, check_mode=check_mode)
    outcome = operation.patiently(work, 0 if check_mode else operation.PATIENCE)
    texts = {
        "restored": outcome.undone["purge"],
        "removed": outcome.undone["activation"] + outcome.undone["preparation"],
        "remarks": outcome.remarks + outcome.left,
        "problems": outcome.problems,
        "summary": outcome.summary(check_mode),
        "complaint": outcome.complaint(check_mode),
    }
    return {"changed": outcome.changed, **escape_all(texts)}


if __name__ == "__main__":
    main()
