# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: activate
short_description: Bring one host to its plan (internal)
description:
  - Works out the entries for M(rankzero.stack.switch), calls it, and refreshes a stale loader cache.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  plan:
    description: The host's plan.
    type: dict
    required: true
  members:
    description: The cluster's members.
    type: list
    elements: dict
    required: true
  public_keys:
    description: The keys that this run has made, by member.
    type: dict
    default: {}
  run:
    description: The id of the run.
    type: str
    required: true
  state:
    description:
      - Set up a trial for the switch or one that stays, find out whether the host would and can switch, or switch.
      - V(rehearsed) goes by the inspection if that shows nothing to change. V(confirmed) always asks the host.
    type: str
    required: true
    choices: [tried, only_tried, rehearsed, confirmed, switched]
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""
