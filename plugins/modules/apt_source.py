#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: apt_source
short_description: Get a source into the store (internal)
description:
  - The action tries the mirror, upstream and pip; this module serves the last origin, the host's apt sources.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  package:
    description: The distribution's source package.
    type: str
    required: true
  version:
    description: The upstream version.
    type: str
    required: true
  dest:
    description: Where to put its upstream archive.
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
from ..module_utils._build import apt_source


def run(package: str, version: str, dest: str) -> dict[str, Any]:
    apt_source.download(package, version, dest)
    return {"changed": False}


def main() -> None:
    options = {
        "package": {"type": "str", "required": True},
        "version": {"type": "str", "required": True},
        "dest": {"type": "str", "required": True},
    }
    answer(AnsibleModule(options), run)


if __name__ == "__main__":
    main()
