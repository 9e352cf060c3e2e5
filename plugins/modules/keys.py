# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: keys
short_description: Collect the hosts' public keys (internal)
description:
  - Runs on the controller. Gives each member the key of the host that owns its prefix.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  made:
    description: The key that each host has made, if any, in the order of the play.
    type: list
    elements: str
    required: true
  prefix_owners:
    description: For each host, the one that owns its prefix.
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.cluster
"""
