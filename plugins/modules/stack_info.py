# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: stack_info
short_description: Check a host's stack (internal)
description:
  - Calls M(rankzero.stack.examine_stack), and sets C(ansible_facts.rankzero).
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  settings:
    description: The host's settings.
    type: dict
    required: true
  stage:
    description: Which stack is meant. V(verify) and V(unchanged) take the one that rankzero_switch names.
    type: str
    required: true
    choices: [verify, unchanged, trial, switched]
  asks_loader:
    description: Also check the loader, in the same call to the host.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.verify
"""
