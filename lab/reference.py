"""The roles' options, their READMEs and the reference of the variables, made from the variables' definitions."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from lab import engine
from plugins.plugin_utils._settings.variables import BY_ROLE, VARIABLES
from plugins.plugin_utils._variables import readers
from plugins.plugin_utils._variables.variable import Variable

_WRITTEN = "`make reference` writes this from the variables' definitions in plugins/ and the roles' argument specs."
_HEAD = f"""\
# Variables

<!-- {_WRITTEN} -->

`site` reads all of them, whichever role describes them. Each role's README adds an example.

- Words may be in capitals, and paths may end in a slash. A list can be `-e rankzero_components=protobuf,horovod`.
- Quote versions in YAML: an unquoted `2.10` is refused, because it arrives as 2.1.
- A `rankzero_` name that is close to a real one is refused with a suggestion. Any other draws a warning.
"""
_SPECS_HEAD = """\
---
# `make reference` writes the options of the role's own variables. They are raw to Ansible because the collection reads
# them itself, as people type them.
"""


class _Dumper(yaml.SafeDumper):
    """Indents lists, and keeps an example's lines."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def files() -> dict[Path, str]:
    """Each file, with the text that it should have."""
    folders = sorted(engine.CHECKOUT.glob("roles/*"), key=lambda folder: (folder.name != "pipeline", folder.name))
    found, sections = {}, []
    for folder in folders:
        file = folder / "meta/argument_specs.yml"
        spec = _with_options(folder.name, yaml.safe_load(file.read_text())["argument_specs"]["main"])
        found[file] = _SPECS_HEAD + yaml.dump(
            {"argument_specs": {"main": spec}}, Dumper=_Dumper, sort_keys=False, width=105
        )
        found[folder / "README.md"] = _readme(folder.name, spec)
        if table := _table({name: each.help for name, each in BY_ROLE.get(folder.name, {}).items()}):
            sections.append(
                f"\n## [{folder.name}](../roles/{folder.name}/README.md)\n\n{spec['short_description']}.\n{table}"
            )
    return {**found, engine.CHECKOUT / "docs/variables.md": _HEAD + "".join(sections)}


def _with_options(role: str, spec: Mapping[str, Any]) -> dict[str, Any]:
    """Options that are another role's variables, or none at all, stay as they were written."""
    variables = BY_ROLE.get(role, {})
    options = {f"rankzero_{name}": _option(variable) for name, variable in variables.items()}
    options |= {name: each for name, each in spec.get("options", {}).items() if name not in options}
    prose = {key: value for key, value in spec.items() if key not in ("options", "examples")}
    return {**prose, **({"options": options} if options else {}), "examples": spec["examples"]}


def _option(variable: Variable) -> dict[str, Any]:
    choices = f", from {', '.join(_choices(variable))}" if _choices(variable) else ""
    option: dict[str, Any] = {"type": "raw", "description": [variable.help, f"Takes {_kind(variable)}{choices}."]}
    if _default(variable):
        option["default"] = variable.default
    return option


def _kind(variable: Variable) -> str:
    if variable.read is readers.true_or_false:
        return "a boolean"
    if isinstance(variable.read, readers.Choice):
        return "a word"
    if variable.read is readers.port_range:
        return "a range"
    if isinstance(variable.read, readers.Each):
        return "a list"
    return {list: "a list", dict: "a mapping", int: "a number"}.get(type(variable.default), "text")


def _choices(variable: Variable) -> tuple[str, ...]:
    reader = variable.read.read_item if isinstance(variable.read, readers.Each) else variable.read
    return reader.offered if isinstance(reader, readers.Choice) else ()


def _default(variable: Variable) -> str:
    """Empty if there is none to show, or if it follows from other variables."""
    if isinstance(variable.default, str):
        return variable.default
    return json.dumps(variable.default).replace('"', "") if variable.default or variable.default is False else ""


def _table(meanings: Mapping[str, str]) -> str:
    return "".join(f"\n{line}" for line in _rows(meanings)) + "\n" if meanings else ""


def _rows(meanings: Mapping[str, str]) -> Iterator[str]:
    yield "| Variable | Type and choices | Default | Meaning |\n|---|---|---|---|"
    for name, meaning in meanings.items():
        variable = VARIABLES[name]
        kind, default = _kind(variable).removeprefix("a "), _default(variable)
        if choices := _choices(variable):
            kind += ": " + ", ".join(f"`{each}`" for each in choices)
        yield f"| `rankzero_{name}` | {kind} | {default and f'`{default}`'} | {meaning} |"


def _readme(role: str, spec: Mapping[str, Any]) -> str:
    description = spec.get("description", [])
    paragraphs = [f"{spec['short_description']}.", *([description] if isinstance(description, str) else description)]
    meanings = {}
    for name, option in spec.get("options", {}).items():
        if name.startswith("rankzero_"):
            text = option["description"]
            meanings[name.removeprefix("rankzero_")] = text if isinstance(text, str) else text[0]
    return (
        f"# rankzero.stack.{role}\n\n<!-- {_WRITTEN} -->\n\n{textwrap.fill(' '.join(paragraphs), 120)}\n"
        f"{_table(meanings)}\n```yaml\n{spec['examples']}```\n\n"
        "The manual has [how roles combine](../../docs/roles.md), and [all variables](../../docs/variables.md).\n"
    )


if __name__ == "__main__":
    for path, content in files().items():
        path.write_text(content)
