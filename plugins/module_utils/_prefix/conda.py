"""The job user's named conda environment. Once it is made, it counts as an environment of the user's own."""

from __future__ import annotations

import json
import os
import platform
import pwd
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .._base import releases
from .._base.errors import Refusal
from .._base.phrases import one_line
from .._journal import preparation
from .._model.facts import Account, UserEnv
from .._model.settings import Settings
from .._system import commands, safe_paths, shells

_DEFAULT_PYTHON = "3.10"  # the one series that suits every PyTorch from 1.12 to 2.14
_PROGRAMS = ("conda", "mamba", "micromamba")
_IN_HOME = ("miniforge3/bin", "miniconda3/bin", "anaconda3/bin", ".local/bin")
_MKL = ("mkl", "mkl-include")


def folder(settings: Settings, account: Account) -> str:
    """Where every conda finds an environment by its name."""
    return f"{account['home']}/.conda/envs/{settings['conda_env']}" if settings["conda_env"] else ""


def lacking(settings: Settings, account: Account) -> CondaEnv | None:
    """The environment that has yet to be made. Changes nothing."""
    path = folder(settings, account)
    if not path or (os.path.isdir(path) and os.listdir(path) and not _unfinished(path).exists()):
        return None
    if settings["offline"]:
        cause = "rankzero_offline is on, and conda downloads on the host."
        raise Refusal(f"{path} cannot be made.", cause, "Copy such an environment there, or unset rankzero_conda_env.")
    program = _program(settings["conda"], account)
    return CondaEnv(path, account["name"], program, settings["python_version"] or _DEFAULT_PYTHON)


@dataclass(frozen=True)
class CondaEnv:
    path: str
    user: str
    program: str
    python: str

    def foreseen(self) -> UserEnv:
        """As user_env.py will describe it, so that a plan can refuse before anything is made."""
        series = releases.series(self.python)
        site = f"{self.path}/lib/python{series}/site-packages"
        places: UserEnv = {"path": self.path, "interpreter": f"{self.path}/bin/python", "site": site, "sites": [site]}
        return {**places, "python": series, "has_headers": True, "packages": {}, "cuda": ""}

    def create(self, with_mkl: bool) -> None:
        account = pwd.getpwnam(self.user)
        preparation.prepare([], [self.path], owner=(account.pw_uid, account.pw_gid))
        with safe_paths.acting_as(account.pw_uid):
            _unfinished(self.path).touch()
        # Not every channel has MKL, and none has it for aarch64.
        for packages in (_MKL, ()) if with_mkl and platform.machine() == "x86_64" else [()]:
            if not (error := self._try(*packages)):
                break
        else:
            remedy = f"Make `{self.program} create python={self.python}` work for {self.user}; see ~/.condarc."
            raise Refusal(f"{self.path} could not be made.", error, remedy)
        with safe_paths.acting_as(account.pw_uid):
            Path(self.path, "conda-meta/state").write_text(json.dumps({"env_vars": {"PYTHONNOUSERSITE": "1"}}))
            _unfinished(self.path).unlink()

    def _try(self, *packages: str) -> str:
        """Returns what went wrong. The downloads stay out of the home, where restore would not find them."""
        commands.run(["rm", "-rf", "--", self.path], user=self.user)
        with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="rankzero-conda-") as cache:
            shutil.chown(cache, self.user)
            variables = {"CONDA_PKGS_DIRS": cache, "XDG_CACHE_HOME": cache, "MAMBA_ROOT_PREFIX": cache}
            variables["CONDA_REGISTER_ENVS"] = "false"
            command = [self.program, "create", "--yes", "--quiet", "--copy", "--prefix", self.path]
            done = commands.run([*command, f"python={self.python}", *packages], user=self.user, env=variables)
        output = one_line(f"{done.stdout} {done.stderr}", 800)
        return f"It ended with status {done.returncode}: {output}" if done.returncode else ""


def _unfinished(path: str) -> Path:
    return Path(path).with_name(f".{Path(path).name}.unfinished")


def _program(named: str, account: Account) -> str:
    login = {} if named or account["uid"] is None else shells.environment(account["name"], shells.LOGIN)
    folders = [login.get("PATH", ""), *(f"{account['home']}/{each}" for each in _IN_HOME), "/opt/conda/bin"]
    found = (shutil.which(name, path=":".join(filter(None, folders))) for name in ([named] if named else _PROGRAMS))
    if program := next(filter(None, found), None):
        return program
    cause = f"{named} is no program." if named else f"{account['name']} has no conda, mamba or micromamba."
    raise Refusal("The conda environment cannot be made.", cause, "Install one, and name it in rankzero_conda.")
