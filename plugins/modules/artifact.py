#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: artifact
short_description: Unpack an artifact (internal)
description:
  - Checks an archive that the action sent from the store, and unpacks it under the prefix.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  archive:
    description: The archive on the host.
    type: str
    required: true
  sha256:
    description: Its checksum.
    type: str
    required: true
  path:
    description: The folder that it becomes.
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
from ..module_utils._prefix import unpack


def run(archive: str, sha256: str, path: str) -> dict[str, Any]:
    return {"changed": unpack.install(archive, sha256, path)}


def main() -> None:
    options = {
        "archive": {"type": "str", "required": True},
        "sha256": {"type": "str", "required": True},
        "path": {"type": "str", "required": True},
    }
    answer(AnsibleModule(options), run)


if __name__ == "__main__":
    main()
