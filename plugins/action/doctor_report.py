# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Compares the hosts, prints the findings, and writes them as JSON."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ..module_utils.doctor.model import ERROR
from ..module_utils.errors import Refusal
from ..plugin_utils.action import Action
from ..plugin_utils.doctor import report


class ActionModule(Action):
    _requires_connection = False

    def act(self, hosts: list[str], examinations: list[dict[str, Any]], file: Any) -> dict[str, Any]:
        document = report.assemble(dict(zip(hosts, examinations)))
        self.say("", *report.lines(document))
        if file and self._task.check_mode:
            self.say(f"Check mode: {file} is not written.")
        elif file:
            self.say(f"The report is in {_write(str(file), document)}.")
        errors: dict[str, list[str]] = {host: [] for host in hosts}
        for finding in document["findings"]:
            if finding["severity"] == ERROR:
                errors[finding["host"]].append(finding["code"])
        return {"errors": errors}


def _write(name: str, document: dict[str, Any]) -> Path:
    file = Path(os.path.expanduser(name)).absolute()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(document, indent=1) + "\n")
    except OSError as error:
        remedy = "Set rankzero_doctor_report to a file that you can write."
        raise Refusal("The report cannot be written.", str(error), remedy, "localhost") from None
    return file
