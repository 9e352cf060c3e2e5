#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ldconfig
short_description: Manage one file of ld.so.conf.d, and keep the loader's cache fresh
description:
  - Writes or removes C(/etc/ld.so.conf.d/NAME.conf), and runs C(ldconfig) only if the cache is then stale.
  - Without O(name) it only refreshes a stale cache.
author: The Rankzero authors (!UNKNOWN)
attributes:
  check_mode: {support: full, description: Reports the change without making it.}
  diff_mode: {support: full, description: Shows the file before and after.}
options:
  name:
    description: The file's name; C(.conf) may be left out. Of two copies of a library, the earlier name's wins.
    type: str
  paths:
    description: Absolute folders, the most preferred first. Required with O(name) and O(state=present).
    type: list
    elements: str
  state:
    description: Whether the file exists.
    type: str
    choices: [present, absent]
    default: present
  backup:
    description: Keep a dated copy beside a file that is overwritten or removed. C(ldconfig) does not read the copy.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Make this MPICH the one that the loader finds
  rankzero.stack.ldconfig:
    name: 000-mpich
    paths: [/opt/mpich/lib]

- name: Refresh the cache if it is stale
  rankzero.stack.ldconfig:
"""

RETURN = r"""
path:
  description: The file.
  returned: when O(name) is given
  type: str
backup_file:
  description: The copy of the former content.
  returned: when a copy was made
  type: str
stale_reasons:
  description: Why the cache was refreshed; empty if it was not. In check mode, without the effect of the file.
  returned: success
  type: list
  elements: str
"""

import os
import tempfile
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Refusal
from ..module_utils._base.paths import escape, unescape
from ..module_utils._loader import cache, conf, survey


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str"},
            "paths": {"type": "list", "elements": "str"},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
            "backup": {"type": "bool", "default": True},
        },
        required_by={"paths": "name"},
        required_if=[("state", "absent", ["name"])],
        supports_check_mode=True,
    )
    result: dict[str, Any] = {"changed": False}
    try:
        if module.params["name"] is not None:
            result = _manage_file(module)
        reasons = survey.take(cache.entries()).stale_reasons
        if reasons and not module.check_mode:
            cache.refresh()
    except Refusal as refusal:
        module.fail_json(**result, **refusal.result())
    except OSError as error:
        remedy = "Run with sudo, and check that /etc is writable and its disk not full."
        module.fail_json(**result, **Refusal("The loader's settings cannot be changed.", str(error), remedy).result())
    result["changed"] |= bool(reasons)
    module.exit_json(**result, stale_reasons=reasons)


def _manage_file(module: AnsibleModule) -> dict[str, Any]:
    file = conf.file_of(module.params["name"])
    before, after = conf.content(file), None
    if module.params["state"] == "present":
        folders = [unescape(path) for path in module.params["paths"] or []]
        after = conf.render(folders)
        conf.require_included(file)
        for folder in folders:
            if not os.path.isdir(folder):
                module.warn(f"{escape(folder)} does not exist; ldconfig passes over it.")
    result: dict[str, Any] = {"changed": before != after, "path": file}
    if before == after:
        return result
    old, new = (escape(os.fsdecode(text or b"")) for text in (before, after))
    result["diff"] = {"before": old, "after": new, "before_header": file, "after_header": file}
    if module.check_mode:
        return result
    if not os.access(os.path.dirname(conf.MAIN), os.W_OK):
        raise Refusal(f"{file} cannot be changed.", "This user cannot write to /etc.", "Run with sudo.")
    if before is not None and module.params["backup"]:
        result["backup_file"] = module.backup_local(file)
    if after is None:
        os.remove(file)
    else:
        _write(module, file, after)
    return result


def _write(module: AnsibleModule, file: str, content: bytes) -> None:
    os.umask(0o022)  # under a stricter one, checks without root could not read the file
    os.makedirs(conf.FOLDER, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix=".rankzero-", dir=conf.FOLDER)
    module.add_cleanup_file(draft)
    with os.fdopen(descriptor, "wb") as target:
        target.write(content)
    module.atomic_move(draft, file)


if __name__ == "__main__":
    main()
