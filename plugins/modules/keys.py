# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: keys
short_description: Collect the hosts' public keys (internal)
description:
  - Gives each member the key of the host that writes its prefix.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  prepared:
    description: Each host's public key, in the order of the play.
    type: list
    elements: str
    required: true
  writers:
    description: For each host, the one that writes its prefix.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""
