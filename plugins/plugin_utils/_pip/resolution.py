"""Has pip find the wheels of one environment, and the sources of what has no wheel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ...module_utils._base.errors import Refusal
from . import pip, placeholders, source_archives
from .requirements import Wish, wheel_name
from .source_archives import SourceArchive

# A build takes the stack's version of these, whatever it would ask for in an environment of its own.
THE_STACKS = ("torch", "tensorflow", "mxnet", "numpy", "mpi4py", "setuptools", "wheel", "pip")


@dataclass
class Resolution:
    target: pip.Target
    options: Sequence[str]
    folder: Path  # for scratch files
    archives: dict[str, SourceArchive] = field(default_factory=dict)

    def wheels(
        self, requirements: Sequence[str], settled: Mapping[str, str], wishes: Sequence[Wish], into: Path
    ) -> list[Path]:
        """`settled` names what is there already, or will be compiled: it is neither downloaded nor replaced."""
        for wish in wishes:
            if wish.from_source or urlsplit(wish.requirement.url or "").path.endswith(".tar.gz"):
                self._add_source(str(wish.requirement))
        while True:
            # A source's extras and range still hold, but pip must not open the source itself.
            typed = [_without_url(wish) if wish.name in self.archives else str(wish.requirement) for wish in wishes]
            held = self._placeholders(settled)
            try:
                pip.download_wheels(self.target, [*self.options, *held, *typed, *requirements], into)
            except pip.NoWheel as lacking:
                if not wishes or wheel_name(lacking.name) in (*THE_STACKS, *self.archives):
                    raise
                self._add_source(lacking.requirement)
            else:
                left_out = {Path(each).name for each in held}
                return [file for file in sorted(into.iterdir()) if file.name not in left_out]

    def build_requires(self, archive: SourceArchive) -> dict[str, str]:
        return {
            name: str(each)
            for each in archive.build_requires
            if (name := wheel_name(each.name)) not in THE_STACKS
            if each.marker is None or each.marker.evaluate(self.target.markers)
        }

    def _placeholders(self, settled: Mapping[str, str]) -> list[str]:
        folder = self.folder / "placeholders"
        found = [placeholders.write(folder, name, version) for name, version in settled.items()]
        for each in self.archives.values():
            requires = [*each.requires, *self.build_requires(each).values()]
            found.append(placeholders.write(folder, each.name, each.version, requires, each.extras))
        return found

    def _add_source(self, requirement: str) -> None:
        file = pip.download_source(requirement, self.folder / f"source-{len(self.archives)}", self.target)
        archive = source_archives.read(file, self.folder)
        if archive.name in self.archives:
            cause = f"Two requirements lead to a source of {archive.name}."
            raise Refusal(f"{requirement} cannot be locked.", cause, "Keep one of them.")
        self.archives[archive.name] = archive


def _without_url(wish: Wish) -> str:
    return f"{wish.name}[{','.join(wish.requirement.extras)}]{wish.requirement.specifier}".replace("[]", "")
