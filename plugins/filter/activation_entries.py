# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: activation_entries
short_description: What the switch keeps in place on one host (internal)
description: Used by the collection's roles. It is no public interface.
author: The Rankzero authors
positional: host, public_keys
options:
  _input: {description: The plan., type: dict, required: true}
  host: {description: The host's inventory name., type: str, required: true}
  public_keys: {description: Each host's public ssh key., type: dict, required: true}
"""

from typing import Any

from ..plugin_utils.activation import entries


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"activation_entries": entries}
