import hashlib
import io
import json
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

from lab import engine
from lab.fleet import ansible_environment


def module(fleet, host, called, /, *, check_mode=False, become=True, **arguments):
    """Runs one of the collection's modules through Ansible and ssh, and returns its result."""
    with tempfile.TemporaryDirectory() as folder:
        play = [{"hosts": host, "gather_facts": False, "become": become, "tasks": _tasks(called, arguments, folder)}]
        play[0]["tasks"][0]["check_mode"] = check_mode
        Path(folder, "arguments.json").write_text(json.dumps(arguments))
        Path(folder, "play.json").write_text(json.dumps(play))
        done = fleet.playbook(f"{folder}/play.json")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(Path(folder, "result.json").read_text())


def _tasks(name, arguments, folder):
    # Arguments come through a lookup so that Ansible takes `{{ }}` in them as data.
    given = f"(lookup('file', '{folder}/arguments.json') | from_json)"
    call = {key: f"{{{{ {given}['{key}'] }}}}" for key in arguments}
    save = {"content": "{{ result | to_json }}", "dest": f"{folder}/result.json"}
    local = {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    return [
        {f"rankzero.stack.{name}": call, "register": "result", "ignore_errors": True},
        {"ansible.builtin.copy": save, "delegate_to": "localhost", "become": False, "vars": local},
    ]


def abandon(fleet, *arguments):
    """Starts a job, and kills the playbook once four ranks have shown the line `waiting`."""
    command = ["ansible-playbook", "-i", str(fleet.inventory), "rankzero.stack.run", *arguments]
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=ansible_environment(), **options) as playbook:
        shown = ""
        while shown.count("] waiting") < 4:
            shown += (line := playbook.stdout.readline())
            assert line, shown
        playbook.terminate()


def failure(done, host):
    """The message with which a playbook failed, on `host` and on no other."""
    assert done.returncode != 0, done.stdout
    failed = re.findall(r"(?m)^(?:fatal|failed): \[(\S+)\].*? => (\{.*)$", done.stdout)
    assert {name for name, __ in failed} == {host}, done.stdout + done.stderr
    return json.loads(failed[0][1])["msg"]


def changes(done):
    """How many tasks changed something, on all hosts together, in a playbook that succeeded."""
    assert done.returncode == 0, done.stdout + done.stderr
    counts = re.findall(r"ok=\d+ +changed=(\d+)", done.stdout)
    assert counts, done.stdout
    return sum(map(int, counts))


def proven(done, result="proven"):
    """The output of a playbook that ended in a proof."""
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Result: {result}." in done.stdout, done.stdout
    return done.stdout


def variables(**values):
    """The arguments that set `rankzero_` variables: variables(mpi="hpcx")."""
    return "-e", json.dumps({f"rankzero_{name}": value for name, value in values.items()}, default=str)


def situation(name):
    """The arguments that load one of the examples."""
    return "-e", f"@{engine.CHECKOUT}/examples/situations/{name}.yml"


def steps(output, verb):
    """The names of the packages that a plan says it will `verb`: build or unpack."""
    return sorted(set(re.findall(rf"(?m)^  {verb} (\w+)-\w+$", output)))


def broken_protobuf(folder):
    """An archive that passes its checksum and then does not compile, with noise on both sides of the error."""
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(p CXX)\nadd_library(p p.cc)\n",
        "p.cc": "#warning harmless\nint first() { return never_declared; }\nint second() { return nor_this; }\n",
    }
    archive = folder / "protobuf-3.21.12.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"protobuf/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    return f"rankzero_components=protobuf rankzero_mirror={folder} rankzero_protobuf_sha256={sha256}"
