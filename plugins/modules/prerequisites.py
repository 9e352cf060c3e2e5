#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: prerequisites
short_description: Prepare a host for the stack (internal)
description:
  - Installs the distribution's packages through the journal, and makes the prefix and the job user's ssh key.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  wanted:
    description: The prefix, the job user, the distribution's packages and the ssh key, as the plan has them.
    type: dict
    required: true
  archive:
    description: The file to take the packages from, and its checksum.
    type: dict
    default: {}
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""

import functools
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._journal import operation
from ..module_utils._model.host_plan import Prerequisites
from ..module_utils._prefix import prerequisites
from ..module_utils._system import ssh_key


def run(check_mode: bool, wanted: Prerequisites, archive: dict[str, str]) -> dict[str, Any]:
    if check_mode:
        return {"changed": not prerequisites.is_prepared(wanted), "public_key": ""}
    changed = operation.patiently(lambda: prerequisites.prepare(wanted, archive))
    if prerequisites.needs_key(wanted):
        return {"changed": True, "public_key": ssh_key.make(wanted["prefix"], wanted["user"])}
    public_key = "" if wanted["key"] == "none" else ssh_key.public_half(wanted["prefix"], wanted["user"])
    return {"changed": changed, "public_key": public_key}


def main() -> None:
    options = {
        "wanted": {"type": "dict", "required": True},
        "archive": {"type": "dict", "default": {}},
    }
    module = AnsibleModule(options, supports_check_mode=True)
    answer(module, functools.partial(run, module.check_mode))


if __name__ == "__main__":
    main()
