"""SHA-256 of files and of declared inputs."""

from __future__ import annotations

import hashlib
import json
import os

from .errors import Refusal


def of_file(path: str | os.PathLike[str]) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def key(inputs: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:12]


def check_arrival(path: str, sha256: str) -> None:
    if (found := of_file(path)) != sha256:
        raise Refusal(
            f"{os.path.basename(path)} arrived damaged.",
            f"Its SHA-256 is {found}, not {sha256}.",
            "Check the free space on the host and in the store, and run again.",
        )
