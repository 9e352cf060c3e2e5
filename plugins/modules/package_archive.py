# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: package_archive
short_description: Put the distribution's packages into the store (internal)
description:
  - Calls M(rankzero.stack.package_download), if this host is the one to do that for its platform.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  draft:
    description: The plan's draft of the lock file.
    type: dict
    required: true
  settings:
    description: The host's settings.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""
