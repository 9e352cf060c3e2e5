#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: download
short_description: Fetch files of the store from a server (internal)
description:
  - Says for each file why it could not be had, or nothing.
  - Used by the collection's roles. Its options and results are no public interface.
author: The Rankzero authors (!UNKNOWN)
options:
  files:
    description: What to download.
    type: list
    elements: dict
    required: true
    suboptions:
      url: {description: Its address., type: str}
      dest: {description: The file on the host., type: str}
      sha256: {description: Its checksum., type: str}
"""

EXAMPLES = """
- name: Run the role that calls it
  ansible.builtin.include_role:
    name: rankzero.stack.pipeline
"""

from concurrent.futures import ThreadPoolExecutor

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import downloads


def main() -> None:
    file = {"url": {"type": "str", "no_log": True}, "dest": {"type": "str"}, "sha256": {"type": "str"}}
    module = AnsibleModule({"files": {"type": "list", "elements": "dict", "required": True, "options": file}})
    with ThreadPoolExecutor(4) as pool:
        failures = list(pool.map(lambda each: downloads.attempt(**each), module.params["files"]))
    module.exit_json(changed=False, failures=failures)


if __name__ == "__main__":
    main()
