# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: conclude
short_description: Keep one host's switch, or take it back (internal)
description:
  - Calls M(rankzero.stack.end_switch), and notes the outcome for the summary.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  prefix:
    description: The stack's folder.
    type: str
    required: true
  run:
    description: The id of the run.
    type: str
    required: true
  state:
    description: The verdict of the fleet.
    type: str
    required: true
    choices: [kept, undone]
  is_open:
    description: False for a host that had nothing to switch.
    type: bool
    default: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""
