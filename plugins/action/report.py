# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ends a run of site or verify, whether or not it failed: prints the summary, and writes the report."""

from __future__ import annotations

from typing import Any

from ..module_utils._model.settings import Settings
from ..plugin_utils._ansible import roster, run_log
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._report import files, of_run, summary


class ActionModule(Action):
    _requires_connection = False

    def act(self, playbook: str, settings: Settings) -> dict[str, Any]:
        document = of_run.assemble(playbook, run_log.take(), self.asked, roster.of(self).expected)
        self.say(*summary.lines(document), *files.write(document, settings["report"], settings["store"]))
        return {}
