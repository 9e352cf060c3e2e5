#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: resume
short_description: Finish what a killed run left half done (internal)
description:
  - Brings the journal to rest, so that the host can be inspected and planned for again.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import answer
from ..module_utils.journal import preparation


def main() -> None:
    answer(AnsibleModule({}), lambda: {"changed": preparation.prepare([], [])})


if __name__ == "__main__":
    main()
