"""One immutable folder of the stack, named by the inputs that made it."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    key: str
    prefix: str
    recipe: str = ""
    source: str = ""  # the SHA-256 of its source
    uses: dict[str, str] = field(default_factory=dict)  # name -> folder of what it is built against
    options: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)  # for its build: from modules, and for its MPI
    built_with: dict[str, str] = field(default_factory=dict)  # the versions of its compiler and its frameworks

    @property
    def label(self) -> str:
        return f"{self.name}-{self.key}"

    @property
    def path(self) -> str:
        return f"{self.prefix}/pkgs/{self.label}"
