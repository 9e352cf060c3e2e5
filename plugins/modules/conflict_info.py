#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: conflict_info
short_description: Find every MPI and protobuf, with its owner and who needs it
description:
  - Looks wherever a copy can reach a build or a run, and tells what each file is from its content.
  - Runs none of what it finds. Works without root, and then sees only what the user may read.
  - In every text, given or returned, a backslash is doubled and a byte that is not UTF-8 is written C(\xNN).
author: The Rankzero authors (!UNKNOWN)
attributes:
  check_mode: {support: full, description: Never changes the host.}
options:
  user:
    description:
      - Who runs jobs. The search paths of this user's login shell and ssh commands count.
      - By default the user who called sudo, or else the task's own.
    type: str
  prefix:
    description: The stack's folder. What lies below it is no conflict.
    type: str
    default: /opt/rankzero
  paths:
    description: More folders or files to search.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Find every MPI and protobuf
  rankzero.stack.conflict_info:
  become: true
  register: found

- name: Show the copies that no package owns
  ansible.builtin.debug:
    msg: "{{ found.copies | selectattr('owner', '==', 'nobody') | map(attribute='prefix') }}"
"""

RETURN = r"""
copies:
  description: Each installation. Keys that are not described here may change in any release.
  returned: always
  type: list
  elements: dict
  contains:
    kind:
      description: V(openmpi), V(mpich) (with its derivatives), V(mpi) (any other) or V(protobuf).
      type: str
    vendor:
      description: Of a derivative, such as V(HPC-X), V(AWS) or V(Intel MPI); otherwise empty.
      type: str
    version:
      description: The package's, or what the files say; empty if none does.
      type: str
    owner:
      description: V(dpkg), V(rpm), V(conda), V(pip) or V(nobody).
      type: str
    packages:
      description: The packages that make it up.
      type: list
    prefix:
      description: The folder that it is installed under.
      type: str
    paths:
      description: The real paths of the files by which it was recognised.
      type: list
    needed_by:
      description: The packages, programs and libraries that need it directly.
      type: list
    reached_by:
      description: What leads a build or a run to it, in words, such as V(the loader cache).
      type: list
    bundled_in:
      description: The package or folder of other software that it seems to be a piece of; otherwise empty.
      type: str
skipped_places:
  description: Each place that could not be examined, such as an automount, with the reason.
  returned: always
  type: dict
"""

import os
import pwd
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._base.paths import unescape
from ..module_utils._scan.copies import find_copies


def scan(user: str | None, prefix: str, paths: list[str]) -> dict[str, Any]:
    caller = os.environ.get("SUDO_USER") if os.geteuid() == 0 else None
    job_user = user or caller or pwd.getpwuid(os.geteuid()).pw_name
    return {"changed": False, **find_copies(job_user, unescape(prefix), [unescape(path) for path in paths]).to_dict()}


def main() -> None:
    options = {
        "user": {"type": "str"},
        "prefix": {"type": "str", "default": "/opt/rankzero"},
        "paths": {"type": "list", "elements": "str", "default": []},
    }
    answer(AnsibleModule(argument_spec=options, supports_check_mode=True), scan)


if __name__ == "__main__":
    main()
