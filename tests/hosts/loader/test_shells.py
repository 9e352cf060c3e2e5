"""The imitation of sshd's sessions, against a real sshd."""

import subprocess

import pytest

from lab import images
from tests.hosts.loader.direct import MANIFEST, MOUNTS, Host

HOME = f"/home/{images.USER}"
VARIABLES = ["PATH", "LD_LIBRARY_PATH", "OPAL_PREFIX", "ODD"]
START_UP = rf"""
echo 'OPAL_PREFIX="/from/pam"' > /etc/environment
printf '%s\n' 'load() {{' 'export PATH=$1:$PATH' '}}' 'load /from/profile' > /etc/profile.d/x.sh
echo 'export LD_LIBRARY_PATH=/from/sourced' > /etc/sourced.sh
sed -i '1i . /etc/sourced.sh; echo chatter; export ODD="a=b\\"c"' {HOME}/.bashrc
echo 'PATH=/from/interactive:$PATH' >> {HOME}/.bashrc
seq 5000 > {HOME}/.bash_history; chown {images.USER} {HOME}/.bash_history
"""
ASK = """
import json
from plugins.module_utils._system import shells
from plugins.module_utils._base.errors import Refusal
user = "{user}"
try:
    {code}
except Refusal as refusal:
    answer = str(refusal)
print(json.dumps(answer))
"""


@pytest.fixture(scope="module")
def host(fleet_of):
    host = Host(fleet_of([images.base()], options=MOUNTS))
    host.sh(START_UP)
    return host


def ask(host, code, user=images.USER, as_user="root"):
    return host.python(ASK.format(code=code, user=user), as_user)


def relevant(environment):
    return {name: environment.get(name) for name in VARIABLES}


def parse(text):
    return dict(line.rstrip("\r").split("=", 1) for line in text.split("\n") if "=" in line)


@pytest.mark.parametrize("as_user", ["root", images.USER])
def test_an_ssh_command_gets_what_sshd_gives(host, as_user):
    real = relevant(parse(host.fleet.ssh("node1", "env").stdout))
    assert relevant(ask(host, "answer = shells.environment(user, shells.SSH_COMMAND)", as_user=as_user)) == real
    assert (real["LD_LIBRARY_PATH"], real["OPAL_PREFIX"]) == ("/from/sourced", "/from/pam")


def test_a_login_shell_gets_what_sshd_gives_and_changes_nothing(host):
    before = host.sh(MANIFEST)
    imitated = ask(
        host, "shells.origins(user, shells.LOGIN, ['PATH']); answer = shells.environment(user, shells.LOGIN)"
    )
    assert host.sh(MANIFEST) == before
    command = ["ssh", "-tt", "-F", host.fleet.ssh_config, "node1"]
    subprocess.run(command, input=b"env > /tmp/real; exit\n", capture_output=True, check=True, timeout=60)
    assert relevant(imitated) == relevant(parse(host.sh("cat /tmp/real")))
    assert imitated["PATH"].startswith("/from/interactive:/from/profile:")


def test_origins_name_the_line(host):
    code = "answer = {{key[1]: str(at) for key, at in shells.origins(user, shells.{}, {}).items()}}"
    both = {"/from/pam": "/etc/environment:1", "/from/sourced": "/etc/sourced.sh:1"}
    assert ask(host, code.format("SSH_COMMAND", VARIABLES[:3])) == both
    last_line = host.sh(f"wc -l < {HOME}/.bashrc")
    only_login = {"/from/profile": "/etc/profile.d/x.sh:4", "/from/interactive": f"{HOME}/.bashrc:{last_line}"}
    assert ask(host, code.format("LOGIN", VARIABLES[:3])).items() >= {**both, **only_login}.items()


def test_a_shell_that_gives_no_answer_is_refused_with_the_cause(host):
    host.sh("""
        for name in waits exits; do useradd -m -s /bin/bash $name; done; useradd -s /no/shell lost
        echo 'sleep 999' > ~waits/.bashrc; echo exit > ~exits/.bashrc""")
    code = "answer = shells.environment(user, shells.SSH_COMMAND)"
    assert "waits or loops" in ask(host, f"shells.TIME_LIMIT = 0.3; {code}", "waits")
    assert "999" not in host.sh("cat /proc/[0-9]*/cmdline || true")
    assert "a start-up file exits" in ask(host, code, "exits")
    assert "it is no shell" in ask(host, code, "nobody")
    assert "does not start" in ask(host, code, "lost")
    assert "no such account" in ask(host, code, "nemo")
    assert "Only root" in ask(host, code, "exits", as_user=images.USER)
