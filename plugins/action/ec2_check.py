# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Warns, once for the fleet, of security groups and zones that would stop or slow MPI."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible import roster
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ec2 import api, network


class ActionModule(Action):
    def act(self, port_range: Sequence[int] = ()) -> dict[str, Any]:
        fleet = self._instances()
        if len(fleet) < 2:
            return {"findings": []}
        findings = network.zone_warnings(fleet)
        try:
            findings += network.group_warnings(fleet, api.security_groups(fleet), port_range)
        except api.NoAnswer as reason:
            findings.append(f"The security groups were not checked, and the run goes on. {reason}")
        for finding in findings:
            Display().warning(finding)
        return {"findings": findings}

    def _instances(self) -> list[network.Instance]:
        """The whole cluster, because the hosts that --limit leaves out still take part in jobs."""
        # The inventory plugin puts every host into this group.
        from_ec2 = set(self.variables["groups"].get("aws_ec2", ()))
        if not from_ec2:
            return []
        names = [name for name in roster.of(self).expected if name in from_ec2]
        found = (network.instance(name, self.variables["hostvars"][name]) for name in names)
        return [each for each in found if each]
