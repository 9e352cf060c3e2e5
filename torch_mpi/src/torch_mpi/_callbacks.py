"""Gives the collectives of a future's callback their place in the order of calls: where the callback was attached.

The callback itself runs whenever its future completes, which is at another point of the program on each rank. A
backend cannot see that one is attached, so PyTorch's methods are wrapped. The rules are in csrc/core/call_order.h.
"""

from __future__ import annotations

import contextvars
import functools
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch


@dataclass(eq=False)
class _Source:
    """The future of an MPI collective."""

    group: int
    # For each callback on it or on a future that comes from it, in the order of attaching: whether it has returned.
    returned: list[threading.Event] = field(default_factory=list)


# The sources of a future, and how many callbacks each had when it was made or last got one. Others are left alone.
_sources: weakref.WeakKeyDictionary[Any, dict[_Source, int]] = weakref.WeakKeyDictionary()
# Those of them that come from other futures.
_derived: weakref.WeakSet[Any] = weakref.WeakSet()
_in_callback = contextvars.ContextVar("in_callback", default=False)


def install() -> None:
    work, future = torch.distributed.Work, torch._C.Future
    work.get_future = _noting_the_source(work.get_future)
    future.then = _keeping_a_place(future.then)
    future.add_done_callback = _keeping_a_place(future.add_done_callback)
    torch._C._collect_all = _noting_all_sources(torch._C._collect_all)


def _noting_the_source(original: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @functools.wraps(original)
    def get_future(work: Any) -> Any:
        torch.ops.torch_mpi.take_future_source()  # forgets one that C++ asked for
        future = original(work)
        if group := torch.ops.torch_mpi.take_future_source():
            _sources[future] = {_Source(group): 0}
        return future

    return get_future


def _noting_all_sources(original: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @functools.wraps(original)
    def collect_all(futures: Any) -> Any:
        collected = original(futures)
        # With a future of another kind among them it may never complete, and would hold the groups up for good.
        if futures and all(future in _sources for future in futures):
            _derive(collected, futures)
        return collected

    return collect_all


def _keeping_a_place(original: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    @functools.wraps(original)
    def attach(future: Any, callback: Any) -> Any:
        sources = _sources.get(future)
        if sources is None or not callable(callback):
            return original(future, callback)
        if future in _derived and not _in_callback.get():
            _await_other_branches(sources)
        place, returned = torch.ops.torch_mpi.reserve_place([source.group for source in sources]), threading.Event()
        for source in sources:
            source.returned.append(returned)
            sources[source] = len(source.returned)

        def in_its_place(completed: Any) -> Any:
            torch.ops.torch_mpi.enter_place(place)
            token = _in_callback.set(True)
            try:
                return callback(completed)
            finally:
                _in_callback.reset(token)
                torch.ops.torch_mpi.leave_place(place)
                returned.set()

        chained = original(future, in_its_place)
        if chained is not None:
            _derive(chained, [future])
        return chained

    return attach


def _derive(future: Any, parents: list[Any]) -> None:
    _sources[future] = {source: len(source.returned) for parent in parents for source in _sources[parent]}
    _derived.add(future)


def _await_other_branches(sources: dict[_Source, int]) -> None:
    """Blocks only where callbacks branch, and an older branch is then extended.

    PyTorch runs a whole branch before the next, on one thread. So the new callback would run ahead of those attached
    since its future was made, and its collectives would wait for them for ever.
    """
    for source, count in sources.items():
        for returned in source.returned[count:]:
            returned.wait()
