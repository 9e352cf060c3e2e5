#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: switch
short_description: Purge conflicts and activate the stack, so that both can be undone
description:
  - Under the host's lock, finishes an interrupted run, refuses what can be refused, moves O(removals) into the
    quarantine, makes O(entries) hold, and refreshes the loader's cache.
  - Each step is written to a journal in C(/var/lib/rankzero) first. M(rankzero.stack.restore) undoes them all.
  - In every path, and in the target of a link, a backslash is doubled and a byte that is not UTF-8 is C(\xNN).
author: The Rankzero authors (!UNKNOWN)
attributes:
  check_mode: {support: full, description: Makes every check and writes nothing.}
  diff_mode: {support: full, description: Shows what is purged and each entry that changes.}
options:
  removals:
    description: What goes to the quarantine. What is gone already is passed over.
    type: list
    elements: dict
    default: []
    suboptions:
      manager:
        description: Who owns it.
        type: str
        required: true
        choices: [nobody, conda, pip, rpm, dpkg]
      packages: {description: The names of the packages., type: list, elements: str, default: []}
      root: {description: The conda environment or the site-packages folder., type: str, default: ""}
      paths: {description: Unowned files and links and whole folders., type: list, elements: str, default: []}
      identities: {description: Each path's identity as inspected. Another is refused., type: dict, default: {}}
  entries:
    description: All that is to be in place, in order. An entry of an earlier call that is not listed is undone.
    type: list
    elements: dict
    required: true
    suboptions:
      kind:
        description: A block is marked lines in someone else's file, and links is a folder with a link to each file.
        type: str
        required: true
        choices: [directory, file, link, links, block]
      path: {description: Where. Missing parents are made., type: str, required: true}
      content: {description: The text of a file or block or the target of a link., type: str, default: ""}
      mode:
        description: For a directory or a block's file, only if it has to be made. A directory gets C(x) with each C(r).
        type: int
        default: 420
      owner:
        description: As O(entries[].mode). A block's file is reached with this user's privileges.
        type: str
        default: root
      position:
        description: Where a block goes. V(guard) is above the line at which a non-interactive shell stops, if any.
        type: str
        choices: [start, guard, end]
        default: end
  private:
    description: Leave the loader cache alone, because the stack is for one user.
    type: bool
    default: false
  expect:
    description: Paths, each with the SHA-256 of its content or an empty string for none. A difference is refused.
    type: dict
    default: {}
  owner:
    description: The stack's prefix. The entries of other owners are left alone, and those of its trial are undone.
    type: str
    default: ""
  run:
    description: The id of a run. With one, the switch can be taken back until M(rankzero.stack.end_switch) keeps it.
    type: str
    default: ""
  rehearse:
    description: As in check mode, make every check and write nothing.
    type: bool
    default: false
  patience:
    description: How many seconds to wait for a package manager's lock. Check mode does not wait.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Replace a stray MPI with ours
  rankzero.stack.switch:
    removals:
      - {manager: nobody, paths: [/usr/local/mpi]}
      - {manager: dpkg, packages: [libopenmpi-dev, openmpi-bin]}
    entries:
      - {kind: file, path: /etc/ld.so.conf.d/000-rankzero.conf, content: "/opt/rankzero/current/lib\n"}
"""

RETURN = r"""
purged:
  description: One line for each thing that this call moved to the quarantine.
  returned: success
  type: list
  elements: str
remarks:
  description: What is worth knowing about the entries that were undone.
  returned: success
  type: list
  elements: str
"""

import os
from functools import partial
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import digests
from ..module_utils._base.errors import answer
from ..module_utils._base.paths import escape, unescape
from ..module_utils._journal import activation, blocks, operation, purge, switching
from ..module_utils._model.changes import Entry, Removal

REMOVAL = {
    "manager": {"type": "str", "required": True, "choices": purge.MANAGERS},
    "packages": {"type": "list", "elements": "str", "default": []},
    "root": {"type": "str", "default": ""},
    "paths": {"type": "list", "elements": "str", "default": []},
    "identities": {"type": "dict", "default": {}},
}
ENTRY = {
    "kind": {"type": "str", "required": True, "choices": activation.KINDS},
    "path": {"type": "str", "required": True},
    "content": {"type": "str", "default": ""},
    "mode": {"type": "int", "default": 0o644},
    "owner": {"type": "str", "default": "root"},
    "position": {"type": "str", "choices": blocks.POSITIONS, "default": "end"},
}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "removals": {"type": "list", "elements": "dict", "default": [], "options": REMOVAL},
            "entries": {"type": "list", "elements": "dict", "required": True, "options": ENTRY},
            "expect": {"type": "dict", "default": {}},
            "private": {"type": "bool", "default": False},
            "owner": {"type": "str", "default": ""},
            "run": {"type": "str", "default": ""},
            "rehearse": {"type": "bool", "default": False},
            "patience": {"type": "int", "default": operation.PATIENCE},
        },
        supports_check_mode=True,
    )
    answer(module, partial(_switch, module))


def _switch(
    module: AnsibleModule,
    removals: list[Any],
    entries: list[Any],
    expect: dict[str, str],
    rehearse: bool,
    patience: int,
    **options: Any,
) -> dict[str, Any]:
    work = partial(
        switching.switch,
        [_removal(**fields) for fields in removals],
        [_entry(**fields) for fields in entries],
        _by_path(expect),
        check_mode=module.check_mode or rehearse,
        entries_key=digests.key(entries),
        **options,
    )
    outcome = operation.patiently(work, 0 if module.check_mode else patience)
    purged, remarks = ([escape(line) for line in lines] for lines in (outcome.purged, outcome.remarks))
    diff = [{"prepared": f"to the quarantine: {line}"} for line in purged] + list(map(_diff, outcome.changes))
    return {"changed": outcome.changed, "purged": purged, "remarks": remarks, "diff": diff if module._diff else []}


def _removal(manager: str, packages: list[str], root: str, paths: list[str], identities: dict[str, str]) -> Removal:
    return Removal(manager, packages, unescape(root), [unescape(path) for path in paths], _by_path(identities))


def _entry(kind: str, path: str, content: str, **others: Any) -> Entry:
    text = unescape(content) if kind == "link" else os.fsdecode(content.encode())  # UTF-8 whatever the host's locale
    return Entry(kind, unescape(path), text, **others)


def _by_path(values: dict[str, str]) -> dict[str, str]:
    return {unescape(path): value for path, value in values.items()}


def _diff(change: activation.Change) -> dict[str, str]:
    before, after = (os.fsencode(text).decode(errors="replace") for text in (change.before, change.after))
    return {"before": before, "after": after, "before_header": escape(change.path), "after_header": escape(change.path)}


if __name__ == "__main__":
    main()
