# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: source
short_description: Get a source into the store (internal)
description:
  - Tries the mirror, upstream and pip, and then this host's M(rankzero.stack.apt_source).
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  source:
    description: The source, as the plan describes it.
    type: dict
    required: true
  store:
    description: The store's folder.
    type: str
    required: true
  mirror:
    description: The value of rankzero_mirror, without its credential.
    type: str
    default: ""
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""
