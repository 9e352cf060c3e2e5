#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: linkage_info
short_description: Tell which libraries a program or library would load
description:
  - Asks the host's own loader, in its trace mode. Neither the file, nor its libraries, nor an interpreter that it
    names is run.
  - Libraries that a program opens later with C(dlopen) are not seen.
author: The Rankzero authors (!UNKNOWN)
attributes:
  check_mode: {support: full, description: Never changes the host.}
options:
  path:
    description: An ELF program or shared library. The task fails if the loader cannot read it.
    type: path
  paths:
    description: Several files, in place of O(path). One that the loader cannot read does not fail the task.
    type: list
    elements: str
  env:
    description:
      - The environment in which to ask. The task's own is never used.
      - Only E(LD_LIBRARY_PATH), E(LD_PRELOAD), E(LD_HWCAP_MASK) and E(GLIBC_TUNABLES) have an effect.
    type: dict
    default: {}
  user:
    description:
      - Ask as this user; by default the task's.
      - In place of root, a file that another user can change is traced as that user, or as C(nobody).
    type: str
"""

EXAMPLES = r"""
- name: See which MPI a program gets under a foreign search path
  rankzero.stack.linkage_info:
    path: /home/ubuntu/allreduce
    env:
      LD_LIBRARY_PATH: /opt/amazon/openmpi/lib
  register: linkage
"""

RETURN = r"""
libraries:
  description: Each soname that is needed, directly or not, with its real path, or null if it is not found.
  returned: with O(path)
  type: dict
  sample: {libc.so.6: /usr/lib/x86_64-linux-gnu/libc.so.6, libmpi.so.12: null}
files:
  description: For each of O(paths), as it was given, what RV(libraries) would be; null if the loader cannot read it.
  returned: with O(paths)
  type: dict
problems:
  description: For each null in RV(files), the cause.
  returned: with O(paths)
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._base.paths import unescape
from ..module_utils._loader import trace
from ..module_utils._system import shells


def run(path: str | None, paths: list[str] | None, env: dict[str, Any], user: str | None) -> dict[str, Any]:
    variables = {name: unescape(str(value)) for name, value in env.items() if value is not None}
    if paths is None:
        return {"changed": False, "libraries": trace.escaped(trace.libraries(unescape(path or ""), variables, user))}
    if user:
        shells.account_of(user)  # a wrong user fails the task; it is no problem of each file
    files, problems = trace.of_files(paths, variables, user)
    return {"changed": False, "files": files, "problems": problems}


def main() -> None:
    options = {
        "path": {"type": "path"},
        "paths": {"type": "list", "elements": "str"},
        "env": {"type": "dict", "default": {}},
        "user": {"type": "str"},
    }
    either = [("path", "paths")]
    answer(AnsibleModule(options, mutually_exclusive=either, required_one_of=either, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
