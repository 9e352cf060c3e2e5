"""Finds the collection's roles that stand next to each other in a play, so that they make one run.

Each begins with a `join_roles` task. Ansible tells a task neither which roles follow, nor whether their `when` and
tags will let them run, so this reads the play itself. A role that `include_role` brings is not in it, and runs alone.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ansible.playbook.block import Block
from ansible.template import Templar

from ...module_utils._base.errors import Refusal
from . import steps

_JOIN = "rankzero.stack.join_roles"


class Play:
    """As one of its tasks sees it. `variables` are that task's."""

    def __init__(self, task: Any, variables: Mapping[str, Any]) -> None:
        self._task, self._variables, self._play = task, variables, task.get_play()

    def beside_this_task(self) -> list[Any]:
        """The `join_roles` tasks of the adjacent roles, this one among them, whether or not they run."""
        for is_ours, group in itertools.groupby(self._tasks, _is_of_a_joining_role):
            joins = [task for task in group if is_ours and task.action == _JOIN]
            if any(task._uuid == self._task._uuid for task in joins):
                return joins
        return [self._task]

    def runs(self, join: Any, host: str) -> bool:
        run_tags, skip_tags = self._variables["ansible_run_tags"], self._variables["ansible_skip_tags"]
        if not set(skip_tags).isdisjoint(join.tags) or not steps.chosen(run_tags, skip_tags, join.tags)["any"]:
            return False
        if "never" in join.tags and set(run_tags).isdisjoint(set(join.tags) - {"always"}):
            return False
        templar = self._templar(join, host) if join.when else None
        return templar is None or all(map(templar.evaluate_conditional, join.when))

    def variables_of_roles(self, ids: Sequence[str], host: str) -> dict[str, Any]:
        """The `rankzero_` variables that those `join_roles` tasks have beyond the play's, with their templates done."""
        of_the_play = self._templar(None, host).available_variables
        found: dict[str, Any] = {}
        givers: dict[str, str] = {}
        for join in (task for task in self._tasks if task._uuid in ids):
            templar, role = self._templar(join, host), join.args["role"]
            for name, value in templar.available_variables.items():
                if not name.startswith("rankzero_") or (name in of_the_play and of_the_play[name] == value):
                    continue
                if found.setdefault(name, templar.template(value)) != templar.template(value):
                    cause = f"The roles {givers[name]} and {role} make one run, and each gives it another value."
                    raise Refusal(f"{name} is set twice.", cause, "Set it once.")
                givers.setdefault(name, role)
        return found

    def extra_variable(self, name: str) -> Any:
        """What -e gives it; None if nothing."""
        return self._play.get_variable_manager().extra_vars.get(name)

    @functools.cached_property
    def _tasks(self) -> list[Any]:
        return [task for task in _flattened(self._play.compile()) if not _ends_a_role(task)]

    def _templar(self, task: Any, host: str) -> Any:
        manager = self._play.get_variable_manager()
        variables = manager.get_vars(play=self._play, host=manager._inventory.get_host(host), task=task)
        return Templar(self._play.get_loader(), variables)


def _flattened(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, Block):
            yield from _flattened([*item.block, *item.always])
        else:
            yield item


def _ends_a_role(task: Any) -> bool:
    return bool(task.implicit and task.args.get("_raw_params") == "role_complete")


def _is_of_a_joining_role(task: Any) -> bool:
    role = task._role
    is_ours = role is not None and role._role_collection == "rankzero.stack"
    return is_ours and any(each.action == _JOIN for each in _flattened(role._task_blocks))
