"""Servers on loopback, which a fleet's hosts reach at the same address through ssh."""

import contextlib
import socket
import subprocess
import sys
import time

from lab import engine


def cut_off(fleet, host):
    """Takes its default route away, which leaves it its own network and nothing else."""
    pid = engine.run("inspect", "--format", "{{.State.Pid}}", fleet.container(host))
    subprocess.run(["nsenter", "--target", pid, "--net", "ip", "route", "delete", "default"], check=True)


@contextlib.contextmanager
def _serving(fleet, hosts, command, log):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with contextlib.ExitStack() as stack:

        def start(arguments, **options):
            process = stack.enter_context(subprocess.Popen(arguments, **options))
            stack.callback(process.terminate)
            return process

        server = start(command(port), stdout=stack.enter_context(log.open("w")), stderr=subprocess.STDOUT)
        while server.poll() is None and _refuses(port):
            time.sleep(0.1)
        assert server.poll() is None, log.read_text()
        for host in hosts:
            forward = ["ssh", "-F", fleet.ssh_config, "-oExitOnForwardFailure=yes", "-R", f"{port}:127.0.0.1:{port}"]
            tunnel = start([*forward, host, "echo open; cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            assert tunnel.stdout.readline() == b"open\n"
        yield f"http://127.0.0.1:{port}"


def _refuses(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) != 0


def nginx(fleet, hosts, root, folder):
    """Requests are logged in `folder`/access.log."""

    def command(port):
        scratch = (f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        server = f"access_log {folder}/access.log; server {{ listen 127.0.0.1:{port}; root {root}; }}"
        main = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        (folder / "nginx.conf").write_text(f"{main} http {{ {' '.join(scratch)} {server} }}")
        return ["/usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf"]

    return _serving(fleet, hosts, command, folder / "nginx.log")


def moto(fleet, hosts, folder):
    """A stand-in for S3. Requests are logged in `folder`/moto.log."""
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port"]
    return _serving(fleet, hosts, lambda port: [*command, str(port)], folder / "moto.log")
