#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ldconfig_info
short_description: List the loader's cache, and tell whether it is stale
description:
  - Lists the entries of C(/etc/ld.so.cache) in the order in which the loader tries them.
  - Compares them with what C(ldconfig) would write now. Times of files play no part, and nothing is changed.
  - Without root, folders that the user cannot read are left out of the comparison.
author: The Rankzero authors (!UNKNOWN)
attributes:
  check_mode: {support: full, description: Never changes the host.}
"""

EXAMPLES = r"""
- name: Read the loader's cache
  rankzero.stack.ldconfig_info:
  register: cache

- name: Show who installed each MPI library
  ansible.builtin.debug:
    msg: "{{ cache.libraries | selectattr('soname', 'match', 'libmpi') }}"
"""

RETURN = r"""
libraries:
  description: The entries. In paths, a backslash is doubled and a byte that is not UTF-8 is written as C(\xNN).
  returned: success
  type: list
  elements: dict
  contains:
    soname: {description: The name that programs ask for., type: str}
    path: {description: The path in the cache., type: str}
    realpath: {description: The file behind all links; null if it is gone., type: str}
    arch: {description: The architecture., type: str, sample: x86_64}
    owner: {description: The package that installed it or C(nobody)., type: str, sample: "dpkg:libopenmpi3"}
stale:
  description: Whether C(ldconfig) would change the cache or a soname's link.
  returned: success
  type: bool
stale_reasons:
  description: The first 20 differences, and the number of the others.
  returned: success
  type: list
  elements: str
  sample: [/usr/local/lib/libprotobuf.so.9 is not cached]
"""

import os
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import answer
from ..module_utils._base.paths import escape
from ..module_utils._loader import cache, rules, survey


def run() -> dict[str, Any]:
    cached = cache.entries()
    reasons = survey.take(cached).stale_reasons
    owners = rules.owners_of(cached)
    libraries = [
        {
            "soname": escape(entry.soname),
            "path": escape(entry.path),
            "realpath": escape(os.path.realpath(entry.path)) if os.path.exists(entry.path) else None,
            "arch": entry.arch,
            "owner": owners[entry],
        }
        for entry in cached
    ]
    return {"changed": False, "libraries": libraries, "stale": bool(reasons), "stale_reasons": reasons}


def main() -> None:
    answer(AnsibleModule({}, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
