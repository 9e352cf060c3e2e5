from plugins.plugin_utils._purge.policy import Policy
from tests.hosts.loader.direct import Host
from tests.unit.scan.scans import decide


class Scanner(Host):
    def scan(self, **arguments):
        result = self.module("conflict_info", **{"user": "trainer", **arguments})
        assert not result.get("failed"), result
        assert result["changed"] is False
        return result

    def purge(self, scan=None, **policy):
        """Carries out what the policy decides, and returns the plan."""
        plan = plan_of(scan or self.scan(), **policy)
        result = self.module("switch", removals=[vars(removal) for removal in plan.removals], entries=[])
        assert not result.get("failed"), result
        return plan


def plan_of(scan, **policy):
    return decide(scan, Policy(user="trainer", **policy))


def copy_at(scan, prefix, kind="openmpi", owner=None):
    (found,) = [
        copy
        for copy in scan["copies"]
        if (copy["prefix"], copy["kind"]) == (prefix, kind) and owner in (None, copy["owner"])
    ]
    return found


def actions(plan, prefix):
    return {decision.action for decision in plan.decisions if decision.copy.prefix == prefix}


def moved(plan):
    return {path for removal in plan.removals if removal.manager == "nobody" for path in removal.paths}


def removed(plan, manager):
    return {name for removal in plan.removals if removal.manager == manager for name in removal.packages}
