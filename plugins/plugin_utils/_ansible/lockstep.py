"""The hosts are planned for, proven and switched together, so a play has to keep them in step."""

from __future__ import annotations

from ...module_utils._base.errors import Refusal
from .action import Action

_WHY = "The hosts are one cluster: they are planned for, checked and switched together."


def require(action: Action) -> None:
    play = action._task.get_play()
    strategy = str(action._templar.template(play.strategy))
    if strategy.endswith(("free", "host_pinned")):
        remedy = "Put `strategy: linear` into this play, which also overrides ansible.cfg and ANSIBLE_STRATEGY."
        remedy += " For the collection's own playbooks, set ANSIBLE_STRATEGY=linear."
        raise Refusal(f"The strategy {strategy} cannot be used.", _WHY, remedy)
    if play.serial and len(action.variables["ansible_play_batch"]) < len(action.variables["ansible_play_hosts"]):
        remedy = "Take `serial` out of this play. --forks limits how many hosts work at once."
        raise Refusal("`serial` cannot be used.", _WHY, remedy)
