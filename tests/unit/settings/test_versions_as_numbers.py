"""Versions that Ansible has read as numbers."""

import pytest
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.splitter import parse_kv
from ansible.plugins.loader import inventory_loader

from plugins.module_utils._base.errors import Refusal
from plugins.plugin_utils._ansible.action import plain
from plugins.plugin_utils._settings import explicit

PLACES = {
    "host line": ("ini", "node1 {}={}"),
    "quoted on a host line": ("ini", 'node1 {}="{}"'),
    "vars section": ("ini", "node1\n[all:vars]\n{}={}"),
    "yaml": ("yaml", "all:\n  hosts:\n    node1:\n      {}: {}"),
    "-e": ("", "{}={}"),
}


@pytest.fixture(params=PLACES)
def read(request, tmp_path):
    """Through Ansible's own parsers."""
    kind, text = PLACES[request.param]

    def version(name, typed):
        written = text.format(f"rankzero_{name}_version", typed)
        variables = parse_kv(written)
        if kind:
            (file := tmp_path / f"{name}-{typed}.{kind}").write_text(written)
            inventory = InventoryManager(loader := DataLoader(), parse=False)
            inventory_loader.get(kind).parse(inventory._inventory, loader, str(file))
            variables = {**inventory.groups["all"].vars, **inventory.get_host("node1").vars}
        return explicit.read(plain(variables))[f"{name}_version"]

    return version


def test_a_number_with_one_meaning_is_taken(read):
    typed = {
        "python": ["3.9", "3.10", "3.11"],
        "pytorch": ["1.12", "2.0", "2.3", "2.13"],
        "tensorflow": ["2.15", "2.20"],
        "torchvision": ["0.20", "0.21", "0.30"],
        "mxnet": ["1.9"],
        "mpich": ["4.1", "4.3", "5.0"],
        "hpcx": ["2.18", "2.20"],
        "protobuf": ["3.5", "3.20", "21.12", "25.3", "4.30"],
    }
    assert {name: [read(name, each) for each in versions] for name, versions in typed.items()} == typed


@pytest.mark.parametrize(("name", "number"), [("pytorch", 2.1), ("pytorch", 2.2), ("protobuf", 21.1)])
def test_one_with_two_is_refused_and_the_remedy_works(read, name, number):
    with pytest.raises(Refusal) as refused:
        explicit.read({f"rankzero_{name}_version": number})
    advised = refused.value.remedy.removesuffix(".").partition(": ")[2].split(" or ")
    assert [read(name, each) for each in advised] == [f"{number}", f"{number}0"]
