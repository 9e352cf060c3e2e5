# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: access
short_description: Read a host's variables, and check that it answers (internal)
description:
  - Also reads the settings of the active stack, and works out which steps the tags choose.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  purpose:
    description: What the run is for. V(check) is verify or prune, and V(undo) is restore or quarantine.
    type: str
    required: true
    choices: [site, members, rollback, check, undo]
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""
