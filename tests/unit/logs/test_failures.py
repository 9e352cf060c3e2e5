"""Real failures get their cause and their line, however the log was saved."""

import json
import os
import re
import subprocess

import pytest

from plugins.module_utils._logs.diagnosis import diagnose, diagnose_text
from tests.unit.logs.failures import LIVE, LOGS, PRELUDE
from tests.unit.logs.fresh_failures import FRESH, UNEXPLAINED
from tests.unit.logs.job_failures import JOBS
from tests.unit.logs.recorded_failures import RECORDED

STORED = RECORDED + tuple(each._replace(cause="undetermined") if each.name in UNEXPLAINED else each for each in FRESH)
STORED += JOBS


def verdict(found):
    """All but what a prefix may add: the kind of log, and the rank."""
    return found.cause, found.line, found.evidence


def prefixed(prefix):
    return lambda text: "".join(prefix + line for line in text.splitlines(keepends=True))


KEEPING_LINES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "coloured words": lambda text: re.sub(
        r"((?<!\S)\w+:|\u2018[^\u2019]*\u2019)", "\x1b[01;31m\x1b[K\\1\x1b[m\x1b[K", text
    ),
    "colours through a pager": lambda text: re.sub(r"(error|Error)", "^[[31m\\1^[[0m", text),
    "colours without escapes": lambda text: re.sub(r"(error:)", "[01;31m[K\\1[m[K", text),
    "github": prefixed("2025-03-04T05:06:07.1234567Z "),
    "jenkins": prefixed("[2025-03-04T05:06:07.123Z] "),
    "clock": prefixed("05:06:07 "),
    "buildkit": prefixed("#14 123.4 "),
    "buildkit on github": prefixed("2025-03-04T05:06:07.1234567Z #14 123.4 "),
    "compose": prefixed("worker-1  | "),
    "horovodrun": prefixed("[1,0]<stderr>:"),
    "run": prefixed("[3 node2] "),
    "run, without a digit": prefixed("[3 alpha] "),
    "srun": prefixed(" 3: "),
    "pdsh": prefixed("192.0.2.7: "),
    "indented": prefixed("      "),
    "byte-order mark": lambda text: "\ufeff" + text,
}
OF_A_RANK = ("horovodrun", "run", "run, without a digit", "srun", "pdsh")
ON_ONE_LINE = {
    "spaces": lambda text: text.replace("\n", " "),
    "squeezed": lambda text: " ".join(text.split()),
    "buildkit": lambda text: prefixed("#14 123.4 ")(text).replace("\n", " "),
    "ansible": lambda text: "fatal: [node1]: FAILED! => " + json.dumps({"stderr": text}),
}


@pytest.fixture(scope="module", params=LIVE + STORED, ids=lambda failure: failure.name)
def failure(request):
    return request.param


@pytest.fixture(scope="module")
def log(failure, tmp_path_factory):
    if failure in STORED:
        return (LOGS / f"{failure.name}.log").read_text(encoding="utf-8")
    done = subprocess.run(
        ["bash", "-c", PRELUDE + failure.script],
        cwd=tmp_path_factory.mktemp("failure"),
        env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode, done.stdout
    return done.stdout


def test_cause_line_and_evidence(failure, log):
    found = diagnose_text(log)
    assert found.cause == failure.cause, log
    if failure.says is None:
        assert (found.line, found.evidence) == (None, ""), log
        assert "Save" in found.remedy
    else:
        assert failure.says in log.split("\n")[found.line - 1], log
        assert failure.says in found.evidence


def test_saving_changes_nothing(log, tmp_path):
    clean = diagnose_text(log)
    for name, save in KEEPING_LINES.items():
        (tmp_path / "log").write_bytes(save(log).encode())
        found = diagnose(str(tmp_path / "log"))
        assert verdict(found) == verdict(clean), name
        assert found == clean or name in OF_A_RANK, name


def test_stray_bytes_change_nothing(log, tmp_path):
    (tmp_path / "log").write_bytes(log.encode().replace(b"\n", b" \xff\xe9\n", 1) + b"caf\xe9 \0\n")
    found, clean = diagnose(str(tmp_path / "log")), diagnose_text(log)
    assert (found.cause, found.line) == (clean.cause, clean.line)


def test_flattening_keeps_the_cause(failure, log):
    for name, flatten in ON_ONE_LINE.items():
        found = diagnose_text(flatten(log))
        assert (found.cause, found.line) == (failure.cause, 1 if failure.says else None), name
        assert (failure.says or "") in found.evidence, name
