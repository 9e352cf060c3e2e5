# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: python_env
short_description: Make the stack's Python environment (internal)
description:
  - Sends the locked wheels to the host, and calls M(rankzero.stack.virtual_env).
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  step:
    description: Which of its steps.
    type: str
    required: true
    choices: [install_wheels, add_frameworks, add_extensions_and_seal]
  work:
    description: The work in the host's plan.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.python_env
"""
