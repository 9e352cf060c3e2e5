"""Files from a web server."""

from __future__ import annotations

import os
import shutil
from http.client import HTTPException

from ansible.module_utils.urls import open_url

from . import addresses, digests


def save(url: str, file: str | os.PathLike[str], force_basic_auth: bool = False) -> None:
    with open_url(url, timeout=30, force_basic_auth=force_basic_auth) as response, open(file, "wb") as copy:
        shutil.copyfileobj(response, copy)


def attempt(url: str, dest: str, sha256: str) -> str:
    """Returns why the file could not be had, or nothing."""
    try:
        save(url, dest, force_basic_auth=True)
        failure = "" if digests.of_file(dest) == sha256 else "its file has another checksum"
    except (OSError, HTTPException, ValueError) as error:
        failure = addresses.hidden(str(error) or repr(error), url)
    if failure and os.path.exists(dest):
        os.unlink(dest)  # the connecting user could not replace root's file
    return failure
