"""Resolves the Python environment once for each platform, and locks it by digest."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.error import URLError

from ansible.module_utils.urls import open_url

from ..module_utils import digests
from ..module_utils.errors import Refusal
from . import catalog, pip
from .store import Store

Lock = dict[str, Any]


@dataclass(frozen=True)
class Request:
    target: pip.Target
    requirements: list[str]
    index: str  # where PyTorch's own builds are looked for, besides pip's configuration
    torchvision: str  # taken as a wheel only if one was built for the very PyTorch that is chosen

    @property
    def key(self) -> str:
        return digests.key(asdict(self))


def wheel(lock: Lock, name: str) -> dict[str, Any] | None:
    return next((each for each in lock["wheels"] if each["name"] == name), None)


class Wheels:
    def __init__(self, store: Store, say: Callable[[str], None]) -> None:
        self._store, self._say = store, say

    def known(self, request: Request, from_receipts: Iterable[Lock]) -> Lock | None:
        """What hosts already run comes first, so that another controller does not resolve anew."""
        active = next((lock for lock in from_receipts if lock["key"] == request.key), None)
        stored = self._store.read(f"locks/{request.key}.json")
        return active or (stored and {"key": stored["key"], "wheels": stored["wheels"]})

    def resolve(self, request: Request) -> Lock:
        self._say(f"Downloading {request.requirements[0]} and what it needs, for Python {request.target.python}")
        links = _links(request.index)
        with self._store.scratch() as folder:
            pip.download_wheels(request.target, [*links, *request.requirements], folder)
            if request.torchvision:
                _, plus, variant = _describe(next(folder.glob("torch-*")))["version"].partition("+")
                exactly = f"torchvision==={request.torchvision}{plus}{variant}"
                with contextlib.suppress(Refusal):  # then it is built from source
                    pip.download_wheels(request.target, [*links, *request.requirements, exactly], folder)
            lock = {"key": request.key, "wheels": [_describe(file) for file in sorted(folder.iterdir())]}
            for file in sorted(folder.iterdir()):
                self._store.keep(file, f"wheels/{file.name}")
        self._store.write(f"locks/{request.key}.json", lock)
        return lock

    def fetch(self, request: Request, lock: Lock) -> None:
        """Get again whichever of the locked wheels the store has lost."""
        lost = [each for each in lock["wheels"] if not self._store.holds(f"wheels/{each['file']}", each["sha256"])]
        if not lost:
            return
        self._say(f"Downloading {len(lost)} locked wheels")
        with self._store.scratch() as folder:
            pinned = (f"{each['name']}=={each['version']} --hash=sha256:{each['sha256']}\n" for each in lost)
            (folder / "lost.txt").write_text("".join(pinned))
            arguments = [*_links(request.index), "--no-deps", "-r", str(folder / "lost.txt")]
            pip.download_wheels(request.target, arguments, folder)
            for each in lost:
                self._store.keep(folder / each["file"], f"wheels/{each['file']}")


def _describe(file: Path) -> dict[str, Any]:
    name, version = file.name.split("-")[:2]
    described = {"name": name.lower(), "version": version, "file": file.name}
    return {**described, "sha256": digests.of_file(file), "bytes": file.stat().st_size}


def _links(index: str) -> Sequence[str]:
    """Only these two packages come from PyTorch's index. If ours is out of reach, pip's own sources serve."""
    if index == catalog.CPU_WHEELS:
        try:
            open_url(f"{index}/torch/", method="HEAD", timeout=5).close()
        except (URLError, OSError):
            return []
    return [f"--find-links={index}/{name}/" for name in ("torch", "torchvision")] if index else []
