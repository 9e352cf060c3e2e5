# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: lock
short_description: Write the lock file (internal)
description:
  - Adds the digests of the artifacts and the distribution's packages to the plan's draft, and fills an S3 store.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  draft:
    description: From the plan.
    type: dict
    required: true
  archives:
    description: Each host's result of package_archive.
    type: list
    elements: dict
    required: true
  settings:
    description: The normalised variables.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""
