#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: generation
short_description: Write a generation (internal)
description:
  - Makes the folder of links and scripts that ties one set of packages together, without activating it.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  path:
    description: The generation's folder.
    type: str
    required: true
  files:
    description: Names and their text.
    type: dict
    required: true
  links:
    description: Names and their targets.
    type: dict
    required: true
  packages:
    description: The packages that need no build, each with its files.
    type: dict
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
from ..module_utils._prefix import generation


def run(path: str, files: dict[str, str], links: dict[str, str], packages: dict[str, Any]) -> dict[str, Any]:
    written = [generation.write_package(tree, its_files, {}) for tree, its_files in packages.items()]
    return {"changed": generation.write(path, files, links) or any(written)}


def main() -> None:
    options = {
        "path": {"type": "str", "required": True},
        "files": {"type": "dict", "required": True},
        "links": {"type": "dict", "required": True},
        "packages": {"type": "dict", "required": True},
    }
    answer(AnsibleModule(options), run)


if __name__ == "__main__":
    main()
