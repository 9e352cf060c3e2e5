#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: package_download
short_description: Pack the distribution's packages for the store (internal)
description:
  - The action puts the archive in the store, if this host is the one to make it.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  names:
    description: The packages. All that they depend on is packed too.
    type: list
    elements: str
    required: true
  dest:
    description: Where to put the archive.
    type: str
    required: true
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._journal import package_archive


def run(names: list[str], dest: str) -> dict[str, Any]:
    return {"changed": False, "files": package_archive.download(names, dest)}


def main() -> None:
    options = {
        "names": {"type": "list", "elements": "str", "required": True},
        "dest": {"type": "str", "required": True},
    }
    answer(AnsibleModule(options), run)


if __name__ == "__main__":
    main()
