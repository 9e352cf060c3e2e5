import json


def test_the_roles_that_ran_made_one_generation(hosts):
    node = hosts["node1"]
    receipt = json.loads(node.file("/opt/rankzero/receipt.json").content_string)
    assert receipt["settings"]["components"] == ["horovod", "protobuf", "pytorch_mpi"]
    assert receipt["versions"].keys() >= {"mpich", "protobuf", "horovod", "torch_mpi"}
    assert len(node.file("/opt/rankzero/generations").listdir()) == 1
    assert node.check_output("protoc --version; command -v protoc").startswith("libprotoc 3.21.12\n/opt/rankzero/")
    assert not node.file("/usr/local/bin/protoc").exists


def test_the_users_tasks_ran_around_the_one_switch_and_not_in_check_mode_or_the_second_run(hosts):
    assert hosts["node1"].check_output("cat /tmp/switches").splitlines() == [
        "before /usr/bin/mpicc.openmpi",
        "after True ",
    ]
