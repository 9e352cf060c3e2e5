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
  urls:
    description: The addresses, with their credentials.
    type: list
    elements: str
    required: true
  files:
    description: What each of them is to become.
    type: list
    elements: dict
    required: true
    suboptions:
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

from ..module_utils._base import downloads


def main() -> None:
    file = {"dest": {"type": "str"}, "sha256": {"type": "str"}}
    module = AnsibleModule(
        {
            # An option of its own: Ansible keeps that out of syslog whole, but only searches for a suboption's value.
            "urls": {"type": "list", "elements": "str", "required": True, "no_log": True},
            "files": {"type": "list", "elements": "dict", "required": True, "options": file},
        }
    )
    urls, files = module.params["urls"], module.params["files"]
    with ThreadPoolExecutor(4) as pool:
        failures = list(pool.map(lambda url, file: downloads.attempt(url, **file), urls, files))
    module.exit_json(changed=False, failures=failures)


if __name__ == "__main__":
    main()
