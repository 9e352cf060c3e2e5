"""ccache for the stack's own builds, set up so that a build under a new key hits what the last one compiled."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from pathlib import Path

# Every key is part of a path. So ccache judges by the preprocessed text alone, which is made to hold no path: -P
# leaves out the line markers, and the maps take care of __FILE__. The compiler proper still gets the real ones.
_PREPROCESS = """#!/bin/sh
case ${{1##*/}} in nvcc) exec "$@" ;; esac
exec "$@" -P {maps}
"""
# For PyTorch, whose thousands of files would take long to preprocess again: a build that resumes hits by its headers.
DIRECT = dict.fromkeys(("CCACHE_PREFIX_CPP", "CCACHE_NODIRECT"))
USERS_OWN = {**DIRECT, **dict.fromkeys(("CCACHE_DIR", "CCACHE_BASEDIR"))}


def environment(cache: str, size: str, work: Path, uses: Mapping[str, str]) -> dict[str, str]:
    maps = shlex.join(f"-fmacro-prefix-map={folder}={name}" for name, folder in uses.items())
    script = work / "preprocess"
    script.write_text(_PREPROCESS.format(maps=maps))
    script.chmod(0o755)
    return {
        "CCACHE_DIR": cache,
        "CCACHE_MAXSIZE": size,
        "CCACHE_BASEDIR": str(work),
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_PREFIX_CPP": str(script),
        "CCACHE_NODIRECT": "1",  # without line markers, it would not know which headers a result depends on
        "CCACHE_STATSLOG": str(work / "ccache.log"),
    }


def counts(work: Path) -> dict[str, int]:
    log = work / "ccache.log"
    outcomes = log.read_bytes().splitlines() if log.exists() else []
    hits = outcomes.count(b"preprocessed_cache_hit") + outcomes.count(b"direct_cache_hit")
    return {"hits": hits, "misses": outcomes.count(b"cache_miss")}
