#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ldconfig_verify
short_description: Fail unless the loader's cache holds the right libraries
description:
  - Checks C(/etc/ld.so.cache), and says for each offender who installed it and which line makes it visible.
  - What one file loads, with its own search path and an environment, is told by M(rankzero.stack.linkage_info).
author: The Rankzero authors (!UNKNOWN)
attributes:
  check_mode: {support: full, description: Never changes the host.}
options:
  absent:
    description: Globs of sonames that must not be cached for the host's architecture. A 32-bit twin does not count.
    type: list
    elements: str
    default: []
  present:
    description:
      - For each soname, the folder under which it must lie.
      - The entry that wins for the host's architecture must exist, and is judged by its real path.
    type: dict
    default: {}
  absent_paths:
    description: Files and folders to which no entry may lead, directly or through links.
    type: list
    elements: str
    default: []
  fresh:
    description: Whether a stale cache is a violation.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Check that no other copy is left
  rankzero.stack.ldconfig_verify:
    absent: [libmpi.so.40, libproto*.so.9]
    present:
      libmpi.so.12: /opt/rankzero
    absent_paths: [/usr/local/mpi]
    fresh: true
"""

RETURN = r"""
violations:
  description: What is wrong; empty on success.
  returned: unless the options are refused
  type: list
  elements: dict
  contains:
    soname: {description: The library; null for a stale cache., type: str}
    problem: {description: What is wrong., type: str}
    cause: {description: Why., type: str}
    remedy: {description: What to do., type: str}
    path: {description: The offending entry or null., type: str}
    owner: {description: Its package or C(nobody) or null., type: str, sample: "dpkg:libopenmpi3"}
    origin: {description: The line that lists its folder or null., type: str, sample: "/etc/ld.so.conf.d/libc.conf:2"}
"""

from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Refusal
from ..module_utils._base.paths import unescape
from ..module_utils._loader import rules


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "absent": {"type": "list", "elements": "str", "default": []},
            "present": {"type": "dict", "default": {}},
            "absent_paths": {"type": "list", "elements": "str", "default": []},
            "fresh": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    try:
        violations = rules.check(
            absent=[glob.strip() for glob in module.params["absent"]],
            present={soname: unescape(str(prefix)) for soname, prefix in module.params["present"].items()},
            absent_paths=[unescape(path) for path in module.params["absent_paths"]],
            fresh=module.params["fresh"],
        )
    except Refusal as refusal:
        module.fail_json(**refusal.result())
    if violations:
        module.fail_json(msg=rules.message(violations), violations=[asdict(violation) for violation in violations])
    module.exit_json(changed=False, violations=[])


if __name__ == "__main__":
    main()
