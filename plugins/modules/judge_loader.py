# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: judge_loader
short_description: Judge the loader's answers (internal)
description:
  - Runs on the controller. Fails if the cache or a built file leads to another copy than the stack's.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  cache:
    description: The result of M(rankzero.stack.ldconfig_verify).
    type: dict
    required: true
  loaded:
    description: The result of M(rankzero.stack.linkage_info).
    type: dict
    required: true
  expected:
    description: Where the stack's libraries are, from stack_info.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.verify
"""
