"""What a user gets: the archive, its installation, and what ansible-doc shows."""

import json
import re
import tarfile

import pytest
import yaml

from lab import checkout, engine, reference
from plugins.module_utils._system.platforms import DISTRIBUTIONS
from tests.hosts import collection


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    collection.run("ansible-galaxy", "collection", "build", checkout.copy(folder / "source"), cwd=folder)
    return next(folder.glob("*.tar.gz"))


def test_the_archive_holds_only_what_users_need(archive):
    with tarfile.open(archive) as tar:
        names = tar.getnames()
    folders = {"docs", "examples", "inventories", "meta", "playbooks", "plugins", "roles", "torch_mpi"}
    files = {"CHANGELOG.md", "LICENSE", "README.md", "FILES.json", "MANIFEST.json"}
    assert {name.partition("/")[0] for name in names} == folders | files
    assert [name for name in names if re.search(r"/tests\b|/\.|\.pyc$", name)] == []
    described = yaml.safe_load((engine.CHECKOUT / "meta/execution-environment.yml").read_text())
    assert {"meta/runtime.yml", *described["dependencies"].values()} <= set(names)


def test_it_installs_without_galaxy_and_ansible_doc_has_an_example_for_everything(archive):
    only_here = {
        "ANSIBLE_COLLECTIONS_PATH": str(archive.parent / "installed"),
        "ANSIBLE_GALAXY_SERVER": "http://127.0.0.1:1",
    }
    collection.run("ansible-galaxy", "collection", "install", archive, cwd=archive.parent, **only_here)
    examples = collection.examples(**only_here)
    assert len(examples) == len([*engine.CHECKOUT.glob("plugins/modules/*.py"), *engine.CHECKOUT.glob("roles/*")])
    (archive.parent / "all.json").write_text(json.dumps([play for plays in examples.values() for play in plays]))
    collection.run("ansible-playbook", "--syntax-check", "all.json", cwd=archive.parent, **only_here)


def test_the_roles_options_and_readmes_and_the_variable_reference_are_current():
    assert [file for file, text in reference.files().items() if file.read_text() != text] == [], "run make reference"


def test_the_workflow_has_an_image_for_every_distribution():
    workflow = yaml.safe_load((engine.CHECKOUT / ".github/workflows/tests.yml").read_text())
    images = workflow["jobs"]["scenarios"]["strategy"]["matrix"]["image"]
    names = (image.rpartition("/")[2].replace("amazonlinux", "amzn").replace("rockylinux", "rocky") for image in images)
    assert {name.replace(":", " ") for name in names} == set(DISTRIBUTIONS) - {"rhel 9"}  # it needs a subscription


def test_the_weekly_workflow_runs_every_long_test():
    workflow = yaml.safe_load((engine.CHECKOUT / ".github/workflows/tests.yml").read_text())
    folders = [engine.CHECKOUT / each for each in workflow["jobs"]["long"]["strategy"]["matrix"]["folder"]]
    files = [
        file for file in engine.CHECKOUT.glob("tests/**/test_*.py") if re.search(r"mark\.long\b", file.read_text())
    ]
    assert files
    assert [file for file in files if not any(map(file.is_relative_to, folders))] == []


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    for page in (
        engine.CHECKOUT / "README.md",
        *engine.CHECKOUT.glob("docs/*.md"),
        *engine.CHECKOUT.glob("roles/*/README.md"),
    ):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)
