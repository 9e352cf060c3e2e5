# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: prepare
short_description: Prepare a host for the stack (internal)
description:
  - Installs the distribution's packages through the journal, and makes the prefix and the job user's ssh key.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors
options:
  prefix:
    description: The stack's folder.
    type: str
    required: true
  user:
    description: The job user.
    type: str
    required: true
  packages:
    description: The distribution's packages to install.
    type: list
    elements: str
    required: true
"""

import functools
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import answer
from ..module_utils.stack import ground


def run(check_mode: bool, prefix: str, user: str, packages: list[str]) -> dict[str, Any]:
    changed = not ground.is_prepared(prefix, user, packages) if check_mode else ground.prepare(prefix, user, packages)
    return {"changed": changed, "public_key": ground.public_key(prefix)}


def main() -> None:
    options = {
        "prefix": {"type": "str", "required": True},
        "user": {"type": "str", "required": True},
        "packages": {"type": "list", "elements": "str", "required": True},
    }
    module = AnsibleModule(options, supports_check_mode=True)
    answer(module, functools.partial(run, module.check_mode))


if __name__ == "__main__":
    main()
