# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: proof
short_description: Prove the cluster (internal)
description:
  - Calls M(rankzero.stack.launch_ranks) on this host, and fails if another is busy.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  stacks:
    description: The name, slots and libraries of each host.
    type: list
    elements: dict
    required: true
  settings:
    description: The host's settings.
    type: dict
    required: true
  stage:
    description: Which stack is meant. V(verify) and V(unchanged) take the one that rankzero_switch names.
    type: str
    required: true
    choices: [verify, unchanged, trial, switched]
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.verify
"""
