# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: plan
short_description: Plan for the whole fleet (internal)
description:
  - Decides what each host builds, installs and purges, locks the wheels, and prints the plan.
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
  steps:
    description: The steps that the tags choose.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""
