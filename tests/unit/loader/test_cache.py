import os
import re
import subprocess
from pathlib import Path

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._loader import cache, conf


def test_the_entries_are_those_that_ldconfig_prints():
    printed = re.findall(r"\t(\S+) \(.*\) => (.*)", subprocess.check_output(["/sbin/ldconfig", "-p"], text=True))
    assert [(entry.soname, entry.path) for entry in cache.entries()] == printed != []


def test_a_missing_or_damaged_cache_is_empty(tmp_path):
    assert cache.entries(str(tmp_path / "missing")) == []
    for size in (0, 30, 2000):
        (tmp_path / "cut").write_bytes(Path(cache.FILE).read_bytes()[:size])
        assert cache.entries(str(tmp_path / "cut")) == []


def test_folders_are_written_once_and_in_order():
    assert conf.render(["/b c/", "/a", "/b c", os.fsdecode(b"/\xff")]) == b"/b c\n/a\n/\xff\n"


@pytest.mark.parametrize("folder", ["", "lib", "include /etc/x", "/a\n/b", "/a#b", "/a=b", "/a ", "/etc/passwd"])
def test_a_folder_that_ldconfig_would_misread_is_refused(folder):
    with pytest.raises(Refusal, match="cannot be listed"):
        conf.render(["/fine", folder])


@pytest.mark.parametrize("name", ["", "../x", "a/b", ".hidden", "a b", "a\n", "x" * 201])
def test_a_name_that_is_no_plain_file_name_is_refused(name):
    with pytest.raises(Refusal, match="cannot name a file"):
        conf.file_of(name)


def test_the_suffix_may_be_typed():
    assert conf.file_of("000-x.conf") == conf.file_of("000-x") == "/etc/ld.so.conf.d/000-x.conf"
