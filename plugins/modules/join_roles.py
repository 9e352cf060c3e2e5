# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: join_roles
short_description: Make one run of adjacent roles (internal)
description:
  - Runs on the controller. Tells whether this role is the last of them that runs, and which the others are.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  role:
    description: The name of the role that this task is in.
    type: str
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.protobuf
"""
