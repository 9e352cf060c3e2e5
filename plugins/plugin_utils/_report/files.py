"""Writes a report as JSON and as a page."""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import page


def write(report: Mapping[str, Any], named: str, store: str) -> list[str]:
    """Returns what to tell the user. What the run did to the hosts stands, so a failure here is only told."""
    name = f"{report['playbook']}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.json"
    file = Path(named or f"{store}/reports/{name}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(report, indent=1) + "\n")
        file.with_suffix(".html").write_bytes(page.render(report).encode(errors="backslashreplace"))
    except OSError as error:
        return [f"The report was not written: {error}. Set rankzero_report to a file that you can write."]
    return [f"Report: {file.with_suffix('.html')}, and .json"]
