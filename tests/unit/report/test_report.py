import re
from html.parser import HTMLParser
from pathlib import Path

import jmespath

from plugins.plugin_utils._report import files, page, summary
from tests.unit.report.fleets import HOSTILE, report

DOCS = Path(__file__).parents[3] / "docs/reports.md"


def test_the_queries_in_the_docs():
    queries = re.findall(r"(?m)^\| .*\? \| `(.*)` \|$", DOCS.read_text())
    assert [jmespath.search(query, report(4, "Mend it.", fails=True)) for query in queries] == [
        [["node4", "Mend it."]],
        ["4cec0d92fb03"] * 3 + ["91b7e0a3c5d2"],
        [["C allreduce", "TCP (eth0)"]],
        [["node1", "node2"], ["node2", "node3"], ["node2", "node4"]],
        "Build horovod",
    ]


def test_the_docs_list_every_field():
    assert [name for name in report(2) if not re.search(rf"`{name}(\[\]|\.NAME)?`", DOCS.read_text())] == []


def test_only_the_odd_host_differs():
    assert {name: host["differs"] for name, host in report(3)["hosts"].items() if host["differs"]} == {
        "node3": ["Python", "generation"]
    }


def test_the_summary_stays_short_for_a_large_fleet():
    lines = summary.lines({**report(64), "pairs": []})
    assert lines[1] == "  purged on node1, node2, node3 and 61 more: dpkg: openmpi-bin, libopenmpi-dev"
    assert lines[4:] == [
        "Result: proven.",
        "Start a job as ann on any host: mpiexec -f /opt/rankzero/hostfile python train.py",
    ]


def test_text_from_hosts_stays_text():
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, __: tags.add(tag), texts.append
    parser.feed(page.render(report(2, HOSTILE, fails=True)))
    assert not tags & {"script", "img", "link"}
    assert "".join(texts).count(HOSTILE) == 4


def test_a_huge_map_keeps_the_outliers(monkeypatch):
    monkeypatch.setattr(page, "MOST_MAPPED", 3)
    text = page.render(report(9))
    assert (text.count("<th>node2</th>"), text.count("<th>node9</th>")) == (2, 0)


def test_a_report_never_replaces_an_earlier_one_unasked(tmp_path):
    for __ in range(2):
        files.write(report(2), "", str(tmp_path))
    assert sorted(file.suffix for file in tmp_path.glob("reports/*")) == [".html", ".html", ".json", ".json"]
    assert "was not written" in files.write(report(2), "", "/dev/null")[0]
