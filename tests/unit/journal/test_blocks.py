import itertools
import random
import subprocess

import pytest

from plugins.module_utils._journal import blocks

GUARDS = [
    b"case $- in\n    *i*) ;;\n      *) return;;\nesac\n",
    b'case "$-" in *i*) ;; *) return ;; esac\n',
    b'[ -z "$PS1" ] && return\n',
    b'[ -z "${PS1-}" ] && return\n',
    b'test -z "$PS1" && return\n',
    b"[[ $- != *i* ]] && return\n",
    b"[[ $- == *i* ]] || return 0\n",
    b"if [[ $- != *i* ]] ; then\n\t# Not interactive.\n\treturn\nfi\n",
    b'if [ -z "$PS1" ]\nthen\n  return\nfi\n',
]
NO_GUARDS = [
    b'# [ -z "$PS1" ] && return\n',
    b'if [ "$PS1" ]; then\n  PS1=x\nfi\nf() { return; }\n',
    b"case $- in *i*) PS1=x;; esac\nf() { return; }\n",
    b"",
]


def insert(text, position, body=b"ours\n", host="a"):
    return blocks.insert(text, position, body, host, created=False)


def withdraw(text, position, host="a"):
    block = blocks.find(text, position)
    return blocks.withdraw(text, block, host) if block else text


@pytest.mark.parametrize("guard", GUARDS)
def test_a_shell_that_stops_at_the_guard_has_run_the_block(guard, tmp_path):
    text = insert(insert(b"echo first\n" + guard, "end", b"echo end"), "guard", b"echo guard")
    (tmp_path / "rc").write_bytes(text)
    done = subprocess.run(["bash", "-c", ". ./rc"], cwd=tmp_path, capture_output=True, check=True)
    assert done.stdout.split() == [b"first", b"guard"]


@pytest.mark.parametrize("text", NO_GUARDS)
def test_without_a_guard_nothing_is_added(text):
    assert insert(text, "guard") == text


def test_a_guard_in_our_own_block_does_not_count():
    text = insert(b"", "end", GUARDS[2])
    assert insert(text, "guard") == text


def test_any_text_comes_back_whatever_the_order_of_hosts_and_blocks():
    chance = random.Random(1)
    pieces = [b"\n", b"\r\n", b"\xff\xe9", b"\xef\xbb\xbf", b"# rankzero", b"a", b" ", b"\n" + GUARDS[0], b"\\1"]
    claims = [(position, host) for position in blocks.POSITIONS for host in "ab"]
    for __ in range(500):
        text = original = b"".join(chance.choices(pieces, k=chance.randrange(6)))
        for position, host in chance.sample(claims, len(claims)):
            text = insert(text, position, host=host)
            assert insert(text, position, host=host) == text
        for position, host in chance.sample(claims, len(claims)):
            assert b"ours\n" in text or not blocks.find(text, position)
            text = withdraw(text, position, host)
        assert text == original


def test_a_block_stays_while_another_host_uses_it():
    text = insert(insert(b"mine\n", "end"), "end", host="b")
    assert blocks.find(withdraw(text, "end"), "end").hosts == {"b"}


def test_a_line_added_after_the_block_is_not_joined_to_the_one_before():
    assert withdraw(insert(b"last", "end") + b"new\n", "end") == b"last\nnew\n"


def test_an_editor_that_changes_line_ends_has_not_edited_the_block():
    text = insert(b"one\ntwo", "end").replace(b"\n", b"\r\n")
    assert not blocks.find(text, "end").edited
    assert blocks.find(text.replace(b"ours", b"mine"), "end").edited
    assert withdraw(text, "end") == b"one\r\ntwo"


@pytest.mark.parametrize("lines", [[0, 1], [1, 2], [2, 1, 0], [0, 1, 2, 0, 1, 2]])
def test_markers_that_do_not_pair_up_are_damage(lines):
    whole = insert(b"", "end").splitlines(keepends=True)
    with pytest.raises(blocks.Damaged):
        blocks.find(b"".join(whole[number] for number in lines), "end")


@pytest.mark.parametrize("text", [b"", b"mine", b"mine\n"])
@pytest.mark.parametrize("order", list(itertools.permutations(["end", "end /opt/a", "end /opt/a trial"])))
def test_the_blocks_of_several_owners_go_in_any_order(text, order):
    edited = text
    for name in sorted(order):
        edited = blocks.insert(edited, name, name.encode(), "host", created=False)
    for name in order:
        assert blocks.find(edited, name).body == f"{name}\n".encode()
        edited = blocks.withdraw(edited, blocks.find(edited, name), "host")
    assert edited == text
