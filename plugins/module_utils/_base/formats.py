"""JSON documents that outlive a release: receipts, locks and manifests."""

from __future__ import annotations

import json
import os
from typing import Any

from .errors import Refusal

FORMAT = 1


class Unreadable(Refusal):
    """The file is there, but is no such document."""


def dumps(document: dict[str, Any]) -> str:
    return json.dumps({**document, "format": FORMAT}, indent=1, sort_keys=True) + "\n"


def load(
    path: str | os.PathLike[str], remedy: str = "Move it away and run rankzero.stack.site."
) -> dict[str, Any] | None:
    """None if there is no such file."""
    try:
        with open(path, "rb") as file:
            document: dict[str, Any] = json.load(file)
        newer = document["format"] > FORMAT
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError) as error:
        cause = f"It was edited or cut short ({error!r})."
        raise Unreadable(f"{path} cannot be read.", cause, remedy) from None
    if newer:
        cause = f"It has format {document['format']}; this release reads format {FORMAT}."
        raise Refusal(f"{path} was written by a newer release.", cause, "Upgrade rankzero.stack.")
    return document
