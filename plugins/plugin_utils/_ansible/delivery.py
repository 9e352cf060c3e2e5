"""Gets files of the store onto a host: from the remote store if there is one, else through Ansible's connection."""

from __future__ import annotations

import fcntl
import posixpath
from collections.abc import Mapping

from ansible.utils.display import Display

from ...module_utils._base import digests
from ...module_utils._base.errors import Refusal
from ...module_utils._model.host_plan import Origin
from .._store import credentials, remote_store
from .._store.store import Store
from . import run_log
from .action import Action


def deliver(action: Action, origin: Origin, files: Mapping[str, str]) -> dict[str, str]:
    """Names in the store with their digests -> paths on the host with theirs. The receiver checks them again."""
    store, remote = Store(origin["store"]), remote_store.at(origin["store_url"])
    paths = {name: action.remote_path(posixpath.basename(name)) for name in files}
    failures = dict.fromkeys(files, "")
    if remote:
        urls = [credentials.added(_address(remote, store, name, files[name]), "store_url") for name in files]
        downloads = [{"sha256": sha256, "dest": paths[name]} for name, sha256 in files.items()]
        outcomes = action.call("download", urls=urls, files=downloads)["failures"]
        failures = {name: failure for name, failure in zip(files, outcomes) if failure}
    for name, failure in failures.items():
        if failure and not store.holds(name, files[name]):
            remedy = f"Put the right file there, or into {store.root}."
            raise Refusal(f"{name} could not be had from {remote}.", f"{failure}.", remedy)
        if failure:
            Display().warning(f"{name} goes through the controller, because of {remote}: {failure}.")
        action.send(store.root / name)
    return {paths[name]: sha256 for name, sha256 in files.items()}


def _address(remote: remote_store.RemoteStore, store: Store, name: str, sha256: str) -> str:
    """The first host that needs a file uploads it. The others wait, and take the same address."""
    with (run_log.folder() / f"address-{digests.key([remote.url, name])}").open("a+") as known:
        fcntl.flock(known, fcntl.LOCK_EX)
        known.seek(0)
        if address := known.read():
            return address
        if store.holds(name, sha256):
            remote.offer(name, store.root / name)
        known.write(address := remote.address(name))
        return address
