# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: unpack
short_description: Install a package from the store (internal)
description:
  - Sends its artifact to the host, or has the host download it, and unpacks it under the prefix.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  package:
    description: The package, as the plan describes it.
    type: dict
    required: true
  work:
    description: The work in the host's plan.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.protobuf
"""
