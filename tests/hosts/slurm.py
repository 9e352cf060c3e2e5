"""Debian's real Slurm in a fleet of three: node1 is the login node and controller, node2 and node3 compute.

Slurm knows them by their own host names, box-1 to box-3. A job must name the partition and the account.
"""

from lab import images
from lab.images import USER

PARTITION = "train"
ACCOUNT = "lab"
SHARED = "/shared"

_LOGIN = "node1"
_COMPUTE = ("node2", "node3")

# The PMIx plugin opens libpmix.so, which only the -dev package has. Every container inherits one munge key.
_INSTALL = f"""
export DEBIAN_FRONTEND=noninteractive
apt-get update
apt-get install --yes --no-install-recommends slurm-wlm munge libpmix-dev gcc g++ libc6-dev make \\
    environment-modules python3-dev zlib1g-dev
apt-get clean
rm /etc/sudoers.d/{USER}
"""

_SLURM_CONF = f"""\
ClusterName=lab
SlurmctldHost=box-1
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
EnforcePartLimits=ALL
ReturnToService=2
JobSubmitPlugins=lua
GresTypes=gpu
NodeName=box-[2-3] CPUs=2 Gres=gpu:2
PartitionName={PARTITION} Nodes=box-[2-3]
PartitionName=other Nodes="" Default=YES
"""

# Without slurmdbd, AllowAccounts turns every account away.
_JOB_SUBMIT = f"""\
function slurm_job_submit(job)
    return job.account == "{ACCOUNT}" and slurm.SUCCESS or slurm.ESLURM_INVALID_ACCOUNT
end
function slurm_job_modify()
    return slurm.SUCCESS
end
"""

# Slurm hands out any device file as a GPU, and sets CUDA_VISIBLE_DEVICES for it.
_PREPARE = """
ln -sf /dev/null /dev/stand-in-gpu0
ln -sf /dev/zero /dev/stand-in-gpu1
echo 'Name=gpu File=/dev/stand-in-gpu[0-1]' >/etc/slurm/gres.conf
install -d -o munge -g munge /run/munge
runuser -u munge -- munged
"""

_WAIT = f"""
timeout 60 sh -c 'until [ "$(sinfo -h -t idle -o %D -p {PARTITION})" = 2 ]; do sleep 0.2; done' ||
    {{ sinfo; tail /var/log/slurm/slurmctld.log; exit 1; }}
"""


def image(source=None):
    """A bare host with Slurm, compilers and environment modules, whose user has no sudo."""
    return images.derived("slurm", images.base(source), _INSTALL)


def start(fleet):
    """Starts Slurm on three hosts of `image()` that were started with `--volume FOLDER:/shared`."""
    hosts = (_LOGIN, *_COMPUTE)
    names = "".join(fleet.root(host, 'echo "$(hostname -i) $(hostname)"') + "\n" for host in hosts)
    fleet.root(_LOGIN, "cat >/etc/slurm/job_submit.lua", stdin=_JOB_SUBMIT.encode())
    for host in hosts:
        fleet.root(host, "cat >>/etc/hosts", stdin=names.encode())
        fleet.root(host, "cat >/etc/slurm/slurm.conf", stdin=_SLURM_CONF.encode())
        fleet.root(host, _PREPARE + ("slurmctld" if host == _LOGIN else "slurmd"))
    fleet.root(_LOGIN, f"chown {USER}: {SHARED}; chmod 755 {SHARED}\n{_WAIT}")
