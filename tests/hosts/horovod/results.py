"""What test_matrix.py has proven. `python -m tests.hosts.horovod.results` writes it into the docs."""

import json
import re
from pathlib import Path

from plugins.module_utils._base.titles import named

_FOLDER = Path(__file__).with_name("results")
PAGE = Path(__file__).parents[3] / "docs/horovod.md"
_HEAD = "| Frameworks | From | Python | NumPy | GCC | CMake |\n|---|---|---|---|---|---|\n"


def record(name, **result):
    (_FOLDER / f"{name}.json").write_text(json.dumps(result) + "\n")


def page():
    """With the table as the results have it."""
    files = sorted(_FOLDER.glob("*.json"), key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(3), file.name))
    rows = []
    for result in (json.loads(file.read_text()) for file in files):
        frameworks = " and ".join(named(*each) for each in result["frameworks"].items())
        cells = [frameworks, *(result[part] for part in ("origin", "python", "numpy", "gcc", "cmake"))]
        rows.append(f"| {' | '.join(cells)} |\n")
    above, head, below = PAGE.read_text().partition(_HEAD)
    assert head, f"{PAGE} has lost its table"
    return above + head + "".join(rows) + re.sub(r"\A(\|.*\n)*", "", below)


if __name__ == "__main__":
    PAGE.write_text(page())
