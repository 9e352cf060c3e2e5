"""A tar archive of PyTorch, read in one pass without being unpacked."""

from __future__ import annotations

import lzma
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from ...module_utils._base.errors import Refusal
from ...module_utils._build import pytorch_tree


class PytorchArchive:
    def __init__(self, file: Path) -> None:
        self._texts: dict[PurePosixPath, str] = {}
        self._folders: set[PurePosixPath] = set()
        self._filled: set[PurePosixPath] = set()
        try:
            with tarfile.open(file) as archive:
                for member in archive:
                    self._note(archive, member)
        except (tarfile.TarError, EOFError, OSError, zlib.error, lzma.LZMAError):
            cause = "It is no whole tar archive. It may be a zip file, a web page, or only a part."
            raise Refusal(f"{file.name} cannot be read.", cause, "Download the release's .tar.gz again.") from None
        tops = (name.parent for name in self._texts if name.name == "version.txt")
        self.top = min(tops, key=lambda top: len(top.parts), default=PurePosixPath())

    def text(self, name: str) -> str:
        return self._texts.get(self.top / name, "")

    def is_folder(self, name: str) -> bool:
        return self.top / name in self._folders or self.is_filled(name)

    def is_filled(self, name: str) -> bool:
        return self.top / name in self._filled

    def _note(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        name = PurePosixPath(member.name)
        if member.isdir():
            self._folders.add(name)
        elif name.parent not in self._filled:
            self._filled.update(name.parents)
        if member.isfile() and name.name in pytorch_tree.DECLARATIONS and (content := archive.extractfile(member)):
            self._texts[name] = pytorch_tree.decoded(content.read(pytorch_tree.LARGEST_DECLARATION))
