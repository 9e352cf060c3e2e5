# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: prune
short_description: Prune one host (internal)
description:
  - Calls M(rankzero.stack.delete_generations), and spares what any host of the run uses.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  settings:
    description: The host's settings.
    type: dict
    required: true
  prefix_peers:
    description: The hosts that share its prefix, the owner first.
    type: list
    elements: str
    required: true
  in_use:
    description: The generations that a process on any host uses, and which process that is.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.prune
"""
