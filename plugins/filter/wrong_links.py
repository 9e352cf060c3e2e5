# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: wrong_links
short_description: Messages for files that do not resolve to the stack's libraries (internal)
description: Used by the collection's roles. It is no public interface.
author: The Rankzero authors
positional: stack
options:
  _input: {description: The files that linkage_info returned., type: dict, required: true}
  stack: {description: The result of stack_info., type: dict, required: true}
"""

from typing import Any

from ..plugin_utils.linkage import wrong_links


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"wrong_links": wrong_links}
