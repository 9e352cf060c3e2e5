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
  given:
    description: Each host's own settings.
    type: list
    elements: dict
    required: true
  facts:
    description: Each host's result of host_info.
    type: list
    elements: dict
    required: true
  adding:
    description: Components to add to the active ones, or null to take them from the settings.
    type: list
    elements: str
    required: true
  purge:
    description: Whether conflicts may be purged.
    type: bool
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""
