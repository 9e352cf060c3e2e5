"""rankzero_python_requirements as people type and save it, and what the plan refuses without a download."""

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.plugin_utils._pip import requirements
from plugins.plugin_utils._settings import explicit
from tests.unit.plan.hosts import facts, own_python

DIGEST = "ab" * 32
CLEAN = f"timm\ntransformers[torch,vision]>=4.40,<5\nsix==1.16.0 --hash=sha256:{DIGEST}\n--no-binary h5py\n"
EXPECTED = ["--no-binary=h5py", f"six==1.16.0 --hash=sha256:{DIGEST}", "timm", "transformers[torch,vision]<5,>=4.40"]


def read(value):
    return explicit.read({"rankzero_python_requirements": value})["python_requirements"]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.rstrip().encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", " \t# für das Training\n\n").encode("cp1252"),
        CLEAN.replace(" --hash", " \\\n    --hash").replace(">=", " >= ").encode(),
        (CLEAN * 2).replace("\n", "\N{NO-BREAK SPACE}\n").encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    (tmp_path / "my needs.txt").write_bytes(saved)
    assert read(f"{tmp_path}/my needs.txt") == EXPECTED


def test_lists_strings_includes_and_a_receipts_copy(tmp_path):
    assert read(CLEAN.splitlines()) == read(CLEAN) == read(EXPECTED) == EXPECTED
    assert read("timm, transformers[torch,vision]>=4.40,<5") == read("[timm, 'transformers[torch,vision]>=4.40,<5']")
    assert read("timm,transformers[torch,vision]>=4.40,<5") == EXPECTED[2:]
    (tmp_path / "base.txt").write_text(CLEAN)
    (tmp_path / "all.txt").write_text("-r base.txt\n")
    assert read(f"{tmp_path}/all.txt") == EXPECTED


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (None, "is no file on the controller"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"timm\ntorch=2.1\n", "Line 2 of .*'torch=2.1' is no requirement"),
        (b"timm; rm -rf /\n", "is no requirement"),
        (b"-r needs.txt\n", "included by a file that it includes"),
        (b"-e .\n", "The option -e is not offered"),
        (b"--extra-index-url https://ann:secret@example.org/simple\n", "pip configuration"),
        (b"-r https://ann:secret@example.org/a.txt\n", "Download a requirements file"),
        (b"git+https://ann:secret@example.org/a.git@v1\n", "example.org/a.git@v1' is no requirement"),
        (b"a @ git+https://example.org/a.git\n", "cannot be locked"),
        (b"#" * (requirements.LARGEST_FILE + 1), "larger than 4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(tmp_path, saved, message):
    if saved:
        (tmp_path / "needs.txt").write_bytes(saved)
    with pytest.raises(Refusal, match=f"(?s)rankzero_python_requirements.*{message}") as refused:
        read(f"{tmp_path}/needs.txt")
    assert "ann:secret" not in str(refused.value)


@pytest.mark.parametrize(
    ("host", "wanted", "message"),
    [
        (facts(1), ["torch==2.1.2"], "torch==2.1.2 would replace the stack's PyTorch 2.13.0"),
        (facts(1), ["torch @ https://example.org/torch.whl"], "would replace the stack's PyTorch"),
        (facts(1), ["Horovod<0.28"], "would replace the stack's Horovod"),
        (facts(1), ["torchvision"], "add torchvision to rankzero_components"),
        (facts(1), ["tensorflow-cpu"], "add tensorflow to rankzero_frameworks"),
        (own_python(torch="2.13.0", tqdm="4.1"), ["tqdm>=4.60"], "would replace your environment's tqdm 4.1"),
        (own_python(torch="2.13.0", horovod="0.26.1"), [], "/env has its own horovod 0.26.1"),
    ],
)
def test_what_would_replace_a_package_is_refused_by_name(make, host, wanted, message):
    with pytest.raises(Refusal, match=f"(?s)node1: .*{message}"):
        make(host, components=["horovod"], python_requirements=wanted)


def test_what_agrees_with_the_stack_or_is_for_other_hosts_passes(make):
    wanted = ["torch>=2", "horovod==0.28.1", "torch==1.13.1; sys_platform == 'darwin'"]
    assert "PyTorch 2.13.0" in make(facts(1), components=["horovod"], python_requirements=wanted)["text"][0]


def test_the_users_pytorch_is_taken_as_it_is(make):
    own = {"components": ["horovod"], "python_env": "/env"}
    assert "Python 3.12, PyTorch 2.1.2" in make(own_python(python="3.12", torch="2.1.2"), **own)["text"][0]
    with pytest.raises(Refusal, match=r"is 2.6, but /env has PyTorch 2.1.2"):
        make(own_python(torch="2.1.2"), **own, pytorch_version="2.6")
    with pytest.raises(Refusal, match=r"node2: /env differs between hosts"):
        make(own_python(torch="2.1.2"), own_python(2, torch="2.6.0"), **own)
