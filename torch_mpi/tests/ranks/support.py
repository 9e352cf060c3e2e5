import contextlib
import os
import re
import time
from pathlib import Path


@contextlib.contextmanager
def raises(kind, pattern):
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), f"{pattern!r} is not in: {error}"
    else:
        raise AssertionError(f"nothing was raised; expected {pattern!r}")


def shared(name):
    return Path(os.environ["SHARED_FOLDER"], name)


def eventually(condition):
    """Waits without calling into the backend."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
