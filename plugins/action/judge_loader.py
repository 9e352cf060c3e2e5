# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Fails unless the loader's answers are those that the receipt intends."""

from __future__ import annotations

from typing import Any

from ..module_utils._base.errors import Refusal
from ..module_utils._model.linkage import Linkage
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._checks import loader


class ActionModule(Action):
    _requires_connection = False

    def act(self, cache: dict[str, Any], loaded: dict[str, Any], expected: Linkage) -> dict[str, Any]:
        if not cache.get("skipped"):
            loader.check_cache(_answer("ldconfig_verify", cache, "violations"))
        loader.check_files(_answer("linkage_info", loaded, "files"), loaded["problems"], expected)
        return {}


def _answer(module: str, result: dict[str, Any], key: str) -> Any:
    if key in result:
        return result[key]
    if "problem" in result:
        raise Refusal(result["problem"], result["cause"], result["remedy"])
    raise Refusal(f"The module {module} failed.", result.get("msg", "It crashed."), "Run again with -vvv to see where.")
