"""The reference of the variables, made from the roles' argument specs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from lab import engine

PAGE = engine.CHECKOUT / "docs/variables.md"
_HEAD = """\
# Variables

<!-- `make reference` writes this page from roles/*/meta/argument_specs.yml. -->

`site` reads all of them, whichever role describes them. `ansible-doc -t role rankzero.stack.ROLE` adds an example.

- Words may be in capitals, and paths may end in a slash. A list can be `-e rankzero_components=protobuf,horovod`.
- Quote versions in YAML: an unquoted `2.10` is refused, because it arrives as 2.1.
- A `rankzero_` name that is close to a real one is refused with a suggestion. Any other draws a warning.
"""


def page() -> str:
    files = {file.parents[1].name: file for file in engine.CHECKOUT.glob("roles/*/meta/argument_specs.yml")}
    roles = sorted(files, key=lambda role: (role != "pipeline", role))
    specs = {role: yaml.safe_load(files[role].read_text())["argument_specs"]["main"] for role in roles}
    return _HEAD + "".join(f"{line}\n" for role, spec in specs.items() for line in _section(role, spec))


def _section(role: str, spec: Mapping[str, Any]) -> Iterator[str]:
    yield f"\n## {role}\n\n{spec['short_description']}."
    options = {name: each for name, each in spec.get("options", {}).items() if name.startswith("rankzero_")}
    if options:
        yield "\n| Variable | Default | Meaning |\n|---|---|---|"
    for name, option in options.items():
        default, text = option.get("default", ""), option["description"]
        shown = default if isinstance(default, str) else json.dumps(default).replace('"', "")
        meaning = re.sub(r"\b[VC]\((.*?)\)", r"`\1`", text if isinstance(text, str) else " ".join(text))
        yield f"| `{name}` | {shown and f'`{shown}`'} | {meaning} |"


if __name__ == "__main__":
    PAGE.write_text(page())
