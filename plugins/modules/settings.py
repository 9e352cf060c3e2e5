# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: settings
short_description: Read the variables and check access (internal)
description:
  - Normalises the C(rankzero_) variables, and checks that the host answers and, if need be, grants root.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  remember:
    description: Variables that are not set keep the values of the active stack.
    type: bool
    default: false
  follow_lock:
    description: The lock file completes the variables.
    type: bool
    default: false
  may_be_lost:
    description: A host that does not answer is reported as lost, and does not fail.
    type: bool
    default: false
  alone:
    description: Each host works by itself, so the play may have any strategy.
    type: bool
    default: false
  newcomer:
    description: The earlier result of a host that has no job user yet. It takes the cluster's.
    type: dict
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""
