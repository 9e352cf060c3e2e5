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

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

from ..module_utils import digests


def fetch(url: str, dest: str, sha256: str) -> str:
    try:
        with open_url(url, timeout=30, force_basic_auth=True) as response, open(dest, "wb") as file:
            shutil.copyfileobj(response, file)
        failure = "" if digests.of_file(dest) == sha256 else "its file has another checksum"
    except (OSError, HTTPException) as error:
        failure = str(error) or repr(error)
    if failure and os.path.exists(dest):
        os.unlink(dest)  # the connecting user could not replace root's file
    return failure


def main() -> None:
    file = {"url": {"type": "str", "no_log": True}, "dest": {"type": "str"}, "sha256": {"type": "str"}}
    module = AnsibleModule({"files": {"type": "list", "elements": "dict", "required": True, "options": file}})
    with ThreadPoolExecutor(4) as pool:
        module.exit_json(changed=False, failures=list(pool.map(lambda each: fetch(**each), module.params["files"])))


if __name__ == "__main__":
    main()
