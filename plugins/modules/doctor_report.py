# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: doctor_report
short_description: Compare examined hosts and report the findings (internal)
description:
  - Runs on the controller. Prints the findings, and writes them as JSON.
  - Used by the doctor role. Its options and results are no public interface; the report is.
author: The Rankzero authors (!UNKNOWN)
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.doctor
"""
