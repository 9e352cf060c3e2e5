"""What inspecting a host finds."""

from __future__ import annotations

from typing import Any, TypedDict

from .receipt import Receipt


class Account(TypedDict, total=False):
    name: str
    uid: int | None  # None if the account has yet to be made
    home: str
    shell: str
    profile: str  # the file that a login shell reads
    # Only for an account that has yet to be made:
    home_owner: int | None
    taken_uids: list[int]
    taken_gids: list[int]


class Gpu(TypedDict):
    index: str
    name: str
    architecture: str
    driver: str
    holder: str  # who else is using it


class Sshd(TypedDict):
    port: int
    host_keys: list[str]  # none if there is no sshd
    pam: bool


class Room(TypedDict):
    path: str
    device: int
    free: int


class UserEnv(TypedDict, total=False):
    """The user's own virtual or conda environment. Empty if the stack makes its own."""

    path: str
    interpreter: str
    python: str  # such as 3.11
    site: str  # where it installs packages
    sites: list[str]  # all of its package folders
    has_headers: bool
    packages: dict[str, dict[str, Any]]
    cuda: str  # the version that its PyTorch was built for
    # Only for the system's Python in an NGC image, whose `path` is its folder of packages:
    is_system: bool
    nccl: str  # the version of the system's


class Platform(TypedDict):
    """Hosts that agree in these share their builds. Lock files store them under these keys."""

    release: str
    arch: str
    glibc: str
    gcc: str
    cpu: list[str]
    modules: dict[str, str]  # what the environment modules set
    adopted: dict[str, str]  # the host's own MPI, if the stack is to use it
    own_python: UserEnv


class OtherStack(TypedDict):
    prefix: str
    user: str
    activation: str


class Questions(TypedDict, total=False):
    """What the components want to know about a host, beyond the usual."""

    adopt: str  # the folder of an MPI
    adopt_hpcx: str  # the same for an HPC-X. "usual" stands for its usual place, if one is there
    hpcx_openmpi: str
    editable: str  # the folder of the job user's tree of PyTorch
    folders: dict[str, str]  # by variable, those that have to exist
    pytorch_of_image: bool  # whether the variables leave room for an image's own PyTorch


class MemberFacts(TypedDict):
    """Enough to refresh the cluster, or to roll back."""

    cores: int
    gpus: list[Gpu]
    fabric: str
    rdma_ports: list[str]  # those that are up, such as mlx5_0:1
    account: Account
    has_sudo: bool
    as_root: bool
    highest_memlock: str
    interface: str
    address: str
    network: str
    own_names: list[str]
    sshd: Sshd
    has_key: bool
    public_key: str
    trusted_hosts: list[str]  # from which the job user can log in already
    prefix_identity: str  # the same on hosts that share the prefix
    system_bashrc: str
    stale_cache: bool
    receipt: Receipt | None  # its members are only those that are not in this run
    receipt_sha256: str
    previous_damage: str
    interrupted: bool
    kept_runs: list[str]


class Facts(MemberFacts):
    platform: Platform
    instructions: list[str]
    user_env_owner: str
    own_python_release: str  # such as 3.11.9. Hosts that differ in it share their builds, so it is not in the platform
    mpi_of_own_pytorch: str  # the soname that the PyTorch in that environment needs, if any
    conda_env: dict[str, str]  # one that has yet to be made
    editable: dict[str, Any]
    cmake: str
    gpu_hardware: bool
    cuda_toolkits: dict[str, str]  # folder -> version
    aws_libraries: list[str]
    missing_folders: list[str]  # by their variables
    pmi_plugins: list[str]
    home_identity: str
    room: dict[str, Room]
    missing_packages: list[str]
    installed: list[str]  # the whole packages under the prefix
    without_digests: list[str]
    generations: list[str]
    entries_in_place: str  # the key of the latest switch's entries, if the host still has just those
    other_stacks: list[OtherStack]
    building: list[str]
    cached: dict[str, str]  # path -> soname, of MPI and protobuf in the loader's cache
    scan: dict[str, Any]
