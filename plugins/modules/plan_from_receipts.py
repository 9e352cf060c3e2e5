# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: plan_from_receipts
short_description: Plan from the hosts' receipts (internal)
description:
  - Plans a refresh of the members or a rollback, and prints the plan.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  settings:
    description: Each host's settings, in the order of the play.
    type: list
    elements: dict
    required: true
  facts:
    description: Each host's result of host_info.
    type: list
    elements: dict
    required: true
  rolls_back:
    description: Return to the previous generation.
    type: bool
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.members
"""
