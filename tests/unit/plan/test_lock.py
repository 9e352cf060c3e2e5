"""The lock file, on facts given as input. lock-format-1.json is one that site wrote, and must stay readable."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from plugins.module_utils._base import titles
from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._build.recipes.registry import RECIPES
from plugins.plugin_utils._plan import locking
from plugins.plugin_utils._settings import lockfile
from plugins.plugin_utils._store.store import Store
from tests.unit.plan.hosts import DEBIAN, built, facts, package, plan_for, planned_hosts
from tests.unit.plan.test_plan import stack

RELEASED = Path(__file__).with_name("lock-format-1.json")
CPU = {"platform": {**DEBIAN, "cpu": ["avx", "f16c", "fma"]}, "instructions": ["avx", "avx2", "f16c", "fma"]}


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Plans from a lock file, with a store that is taken to hold everything."""
    monkeypatch.setattr(Store, "holds", lambda *__: True)

    def planned(found, file=RELEASED, **given):
        typed = lockfile.read(file).under({"user": "ann", "store": str(tmp_path), "lock": str(file), **given})
        return plan_for(planned_hosts(found, **typed))

    return planned


def test_a_later_release_installs_the_same_stack(follow, monkeypatch):
    for name, recipe in RECIPES.items():
        monkeypatch.setitem(RECIPES, name, replace(recipe, revision=recipe.revision + 1))
    (section,) = lockfile.read(RELEASED).platforms
    made = follow(facts(1, **CPU))
    host_plan = made["hosts"]["node1"]
    assert built(made) == {"node1": ["proof"]}
    for name in ("mpich", "protobuf", "horovod", "torch_mpi"):
        pin = section["artifacts"][name]
        assert host_plan["work"]["pins"][f"{name}-{package(made, name)['key']}"] == pin["sha256"]
    assert host_plan["work"]["environment"]["wheels"].items() <= lockfile.files(section).items()
    assert titles.named("pytorch", section["versions"]["pytorch"]) in made["text"][0]


@pytest.mark.parametrize(
    ("found", "given", "message"),
    [
        (facts(1), {}, "node1: The locked stack is not for this CPU.\n.*f16c, fma"),
        (facts(1, platform={**DEBIAN, "release": "debian 13", "gcc": "14"}), {}, "differs in release, gcc"),
        (facts(1, **CPU), {"pytorch_version": "2.6.0"}, "rankzero_pytorch_version contradicts the lock"),
        (facts(1, **CPU), {"offline": True}, "needs the packages gcc"),
    ],
)
def test_what_the_lock_has_nothing_for(follow, tmp_path, found, given, message):
    document = json.loads(RELEASED.read_text())
    document["platforms"][0]["packages"] = None
    (tmp_path / "lock").write_text(json.dumps(document))
    with pytest.raises(Refusal, match=message):
        follow(found, tmp_path / "lock", **given)


def test_an_earlier_offline_lock_without_pythons_headers_still_serves(follow, tmp_path):
    document = json.loads(RELEASED.read_text())
    document["platforms"][0]["packages"] = {"names": ["gcc"], "file": "packages/p.tar", "sha256": "0"}
    (tmp_path / "lock").write_text(json.dumps(document))
    made = follow(facts(1, **CPU, missing_packages=["gcc", "python3.11-dev"]), tmp_path / "lock", offline=True)
    assert made["hosts"]["node1"]["prerequisites"]["packages"] == ["gcc"]
    assert any("go without python3.11-dev" in line and "write the lock anew" in line for line in made["text"])


def test_a_users_package_is_built_for_each_kind_of_cpu(tmp_path):
    source = {"name": "k", "version": "1", "file": "k-1.tar.gz", "sha256": "0", "builds_with": []}

    def keys(*instructions):
        made = stack(sources=[source], instructions=instructions)
        return {each.label for each in made.packages}

    assert [label.partition("-")[0] for label in keys("avx") - keys("avx", "avx512f")] == ["py_k"]
    hosts = planned_hosts(facts(1), facts(2, instructions=["avx"]), python_requirements=["k"])
    assert hosts[0].kind != hosts[1].kind


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_an_editor_saves_it(tmp_path, encoding):
    (tmp_path / "lock").write_text(RELEASED.read_text(), encoding, newline="\r\n")
    assert lockfile.read(tmp_path / "lock") == lockfile.read(RELEASED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "edited or cut short"),
        ("<<<<<<< HEAD\n{}", "edited or cut short"),
        ('{"format": 1}', "is no lock file"),
        (RELEASED.read_text().replace("/opt/rankzero", "/usr"), "rankzero_prefix cannot be '/usr'"),
        ('{"format": 2}', "newer release"),
        (" " * (lockfile.LARGEST_FILE + 1), "larger than 16 MiB"),
    ],
    ids=range(6),
)
def test_another_file_is_neither_followed_nor_overwritten(tmp_path, text, message):
    (tmp_path / "lock").write_text(text)
    with pytest.raises(Refusal, match=message):
        locking.check_writable(str(tmp_path / "lock"))


def test_writing_adds_platforms_and_keeps_the_file_that_it_replaces(tmp_path):
    file, store, first = str(tmp_path / "lock"), Store(tmp_path / "store"), lockfile.read(RELEASED)
    arm = {**first.platforms[0], "platform": {**first.platforms[0]["platform"], "arch": "aarch64"}}
    assert lockfile.write(file, first, store)
    assert not lockfile.write(file, first, store)
    assert lockfile.write(file, replace(first, platforms=[arm]), store)
    assert len(lockfile.read(file).platforms) == 2
    assert [lockfile.read(each) for each in tmp_path.glob("store/locks/*")] == [first]
    assert lockfile.write(file, replace(first, settings={**first.settings, "components": []}), store)
    assert len(lockfile.read(file).platforms) == 1
