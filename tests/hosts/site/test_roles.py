"""Lists of roles, tags and hooks, on one fleet with MPI alone. The tests build on each other."""

import json
import re

import pytest

from tests.hosts.support import changes, failure, proven, steps, variables

SITE = "rankzero.stack.site"
QUICK = "--skip-tags=proof"


def role(name, **keywords):
    return {"role": f"rankzero.stack.{name}", **keywords}


@pytest.fixture
def play(pair, tmp_path):
    def run(*arguments, **keywords):
        (tmp_path / "play.json").write_text(json.dumps([{"hosts": "mpi_cluster", "gather_facts": False, **keywords}]))
        return pair.playbook(str(tmp_path / "play.json"), *arguments)

    return run


def stacks(done):
    """One for each plan."""
    assert done.returncode == 0, done.stdout + done.stderr
    return re.findall(r"(?m)^Stack: (.*)", done.stdout)


def has(pair, path):
    return pair.ssh("node2", f"test -e {path}").returncode == 0


def test_the_list_of_tasks_tells_the_story(pair):
    listed = pair.playbook(SITE, "--list-tasks", "--list-tags").stdout
    story = ("Plan for", "MPICH", "protobuf with -fPIC", "Compile Horovod", "as a trial", "Purge the conflicts")
    assert re.search(".*".join(story), listed, re.DOTALL), listed
    assert "TASK TAGS: [activate, always, build, plan, proof, purge, verify]" in listed
    assert re.search("(?s)ldconfig_verify.*linkage_info", pair.playbook("rankzero.stack.verify", "--list-tasks").stdout)


def test_adjacent_roles_make_one_plan_from_those_that_run(play):
    roles = [
        role("purge"),
        role("mpich", when="false"),
        role("openmpi"),
        role("protobuf", vars={"rankzero_protobuf_version": "3.20"}),
        role("toolchain", tags=["never"]),
        role("horovod", tags=["heavy"]),
    ]
    done = play("--check", "--skip-tags=heavy", roles=roles)
    assert stacks(done) == ["Open MPI 5.0.11, protobuf 3.20.3"]
    assert "  remove /usr/local/mpi\n" in done.stdout


def test_each_included_role_is_a_run_of_its_own_and_purges_nothing(play):
    tasks = [{"include_role": {"name": f"rankzero.stack.{name}"}} for name in ("openmpi", "mpich")]
    done = play("--check", tasks=tasks)
    assert stacks(done) == ["Open MPI 5.0.11", "MPICH 5.0.2"]
    assert "  remove " not in done.stdout


@pytest.mark.parametrize(
    ("roles", "arguments", "message"),
    [
        ([role("mpich"), role("protobuf"), role("hpcx")], (), "ask for mpich and hpcx"),
        ([role("openmpi")], variables(mpi="mpich"), "-e sets rankzero_mpi to mpich"),
        ([role("cluster"), role("protobuf", when="inventory_hostname == 'node1'")], (), "would run other roles than"),
        (
            [role("mpich", vars={"rankzero_slots": 1}), role("cluster", vars={"rankzero_slots": 2})],
            (),
            "rankzero_slots is set twice",
        ),
        ([role("mpich")], ("--skip-tags=plan",), "The tag plan cannot be skipped"),
        ([role("purge")], ("--tags=purge",), "The tag purge cannot run alone"),
        ([role("mpich")], ("--tags=activate",), "The tags leave out build"),
        ([role("mpich")], variables(before_switch="absent.yml"), "rankzero_before_switch"),
    ],
)
def test_choices_that_cannot_work(play, roles, arguments, message):
    done = play(*arguments, roles=roles)
    assert done.returncode != 0
    assert message in done.stdout, done.stdout
    assert not re.search("changed=[1-9]", done.stdout)


def test_an_action_checks_its_arguments(play):
    done = play("--limit=node1", tasks=[{"rankzero.stack.access": {"purpose": "site", "colour": "red"}}])
    assert "colour" in failure(done, "node1")


def test_the_tag_plan_changes_nothing_and_build_switches_nothing(pair):
    assert changes(pair.playbook(SITE, "--tags=plan")) == 0
    assert not has(pair, "/opt/rankzero")
    assert changes(pair.playbook(SITE, "--tags=build")) > 0
    assert (has(pair, "/opt/rankzero/pkgs/mpich-*"), has(pair, "/opt/rankzero/current")) == (True, False)


def test_a_failed_task_before_the_switch_prevents_it_and_the_tasks_after_it_still_run(pair, tmp_path):
    hooks = {
        "before_switch": {"fail": {"msg": "still busy"}, "when": "inventory_hostname == 'node2'"},
        "after_switch": {"debug": {"msg": "{{ inventory_hostname }} switched: {{ pipeline_switched }}"}},
    }
    for name, task in hooks.items():
        (tmp_path / f"{name}.yml").write_text(json.dumps([task]))
    done = pair.playbook(SITE, *variables(**{name: tmp_path / f"{name}.yml" for name in hooks}))
    assert failure(done, "node2") == "still busy"
    assert sorted(re.findall(r"(node\d) switched: False", done.stdout)) == ["node1", "node2"]
    assert not has(pair, "/opt/rankzero/current")


def test_without_the_tag_purge_nothing_is_removed_and_with_it_alone_the_rest_follows(pair):
    done = pair.playbook(SITE, "--skip-tags=purge,proof")
    assert (changes(done) > 0, steps(done.stdout, "unpack")) == (True, [])
    assert (has(pair, "/opt/rankzero/current"), has(pair, "/usr/local/mpi")) == (True, True)
    assert changes(pair.playbook(SITE, "--tags=purge", QUICK)) > 0
    assert not has(pair, "/usr/local/mpi")
    done = pair.playbook(SITE, "--tags=verify")
    assert changes(done) == 0
    assert "nothing to build" not in proven(done)


def test_a_run_with_nothing_to_change_still_asks_the_loader(pair):
    pair.root("node2", "gcc -shared -x c /dev/null -Wl,-soname,libmpi.so.20 -o /tmp/libmpi.so.20")
    pair.ssh("node2", "cp .bashrc /tmp/bashrc; sed -i '1i export LD_PRELOAD=/tmp/libmpi.so.20' .bashrc")
    done = pair.playbook(SITE, QUICK, "--skip-tags=purge")
    pair.ssh("node2", "cat /tmp/bashrc > .bashrc")
    assert "from /tmp/libmpi.so.20" in failure(done, "node2")


def test_a_role_overrides_the_inventory_and_the_next_task_has_the_facts(play, with_host_variables):
    use = {"command": "mpiexec --version", "environment": "{{ ansible_facts.rankzero.environment }}", "register": "it"}
    show = {"debug": {"msg": "{{ it.stdout_lines[0] }} {{ ansible_facts.rankzero | join(',') }}"}}
    in_inventory = with_host_variables(node1={"rankzero_mpi": "mpich"})
    done = play(QUICK, *in_inventory, roles=[role("openmpi")], tasks=[use, show])
    assert stacks(done)[0] == "Open MPI 5.0.11"
    assert done.stdout.count("(Open MPI) 5.0.11 prefix,generation,env_sh,hostfile,user,versions,environment") == 2
