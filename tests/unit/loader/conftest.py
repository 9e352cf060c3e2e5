import subprocess

import pytest


@pytest.fixture
def cc(tmp_path):
    """Compiles C text with the real compiler: cc("libx.so", "int x;", "-shared") gives the file's path."""

    def build(name, source, *options):
        output = tmp_path / name
        output.parent.mkdir(parents=True, exist_ok=True)
        command = ["gcc", "-fPIC", "-o", output, "-x", "c", "-", "-x", "none", "-Wl,--no-as-needed", *options]
        subprocess.run(command, input=source, text=True, check=True)
        return str(output)

    return build
