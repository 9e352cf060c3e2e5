"""Versions and requirements, from `packaging`, which ansible-core depends on."""

from __future__ import annotations

__all__ = ["InvalidRequirement", "InvalidVersion", "Requirement", "SpecifierSet", "Version"]

try:
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.specifiers import SpecifierSet
    from packaging.version import InvalidVersion, Version
except ImportError:  # ansible-test imports every plugin without it
    globals().update(dict.fromkeys(__all__))
