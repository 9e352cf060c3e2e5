# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: ec2_check
short_description: Warn of security groups and zones that would stop MPI (internal)
description:
  - Looks at the hosts of the cluster that came from the inventory plugin C(amazon.aws.aws_ec2), if there are two.
  - Only warns, also when it cannot read the security groups. It changes nothing.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  port_range:
    description: The lowest and the highest port that ranks listen on. Empty means every port from 1024.
    type: list
    elements: int
    default: []
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""
