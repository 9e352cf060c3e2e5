#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: conda_env
short_description: Make the job user's conda environment (internal)
description:
  - Runs the host's conda as the job user. The folder is recorded in the journal, so restore takes it away.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  wanted:
    description: Its folder, its owner, the conda program and the Python, as the plan has them.
    type: dict
    required: true
  with_mkl:
    description: Whether it also gets MKL, if its channels have that.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._prefix.conda import CondaEnv


def run(wanted: dict[str, str], with_mkl: bool) -> dict[str, Any]:
    CondaEnv(**wanted).create(with_mkl)
    return {"changed": True}


def main() -> None:
    options = {"wanted": {"type": "dict", "required": True}, "with_mkl": {"type": "bool", "default": False}}
    answer(AnsibleModule(options), run)


if __name__ == "__main__":
    main()
