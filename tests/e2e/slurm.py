"""A real SLURM of one node, in a network namespace that has nothing but loopback."""

import os
import re
import shutil
import signal
import subprocess
import time

import pytest
from sharing import MPI_ENVIRONMENT
from support import PROGRAM, clean_environment

# The node claims what the example scripts ask for. Its GPUs are only names.
# A requeued job waits for cred_expire. Started any sooner, it can be refused for a revoked credential.
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg={true}
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=32 RealMemory=262144 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES State=UP
"""

# SLURM resolves no address unless there is one besides 127.0.0.1.
DAEMONS = """
set -e
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
hostname localhost
mungekey -c -k key
munged -F -f --key-file=key --socket=$PWD/socket --pid-file=munged.pid --seed-file=seed &
until test -S socket; do sleep 0.05; done
slurmctld -D &
slurmd -D &
touch started
wait
"""


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            return None
        time.sleep(0.1)
    return result


class Slurm:
    def __init__(self, folder):
        path = f"{PROGRAM.parent}:{os.environ['PATH']}:/usr/sbin:/sbin"
        for name in ("sbatch", "slurmctld", "slurmd", "munged", "ip", "unshare", "nsenter"):
            if not shutil.which(name, path=path):
                pytest.skip(f"SLURM cannot start: {name} is not installed")
        if os.geteuid() != 0:
            pytest.skip("SLURM cannot start: that needs root")
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, true=shutil.which("true")))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/null,/dev/zero,/dev/full,/dev/random\n")
        settings = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": path}
        self.environment = clean_environment(MPI_ENVIRONMENT | settings)
        with open(folder / "log", "w") as log:
            command = ["unshare", "--net", "--uts", "bash", "-c", DAEMONS]
            options = {"cwd": folder, "stdout": log, "stderr": log, "start_new_session": True}
            self.daemons = subprocess.Popen(command, env=self.environment, **options)

        def is_up():
            return (folder / "started").exists() and "idle" in self.run("sinfo", "-h", "-o", "%t", check=False)

        if not wait_for(lambda: self.daemons.poll() is not None or is_up(), 60) or self.daemons.poll() is not None:
            self.stop()
            pytest.skip(f"SLURM cannot start: {(folder / 'log').read_text()[-500:]}")

    def run(self, *words, check=True):
        command = ["nsenter", "--target", str(self.daemons.pid), "--net", "--uts", *map(str, words)]
        result = subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=120)
        assert not check or result.returncode == 0, result.stderr
        return result.stdout

    def submit(self, *words):
        return self.run("sbatch", "--parsable", *words).strip()

    def facts(self, job):
        return dict(re.findall(r"(\w+)=(\S*)", self.run("scontrol", "show", "job", job)))

    def outcome(self, job):
        """Waits for the job's end."""
        ends = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT"}
        return wait_for(lambda: ends & {self.facts(job)["JobState"]} and self.facts(job)["JobState"])

    def stop(self):
        if self.daemons.poll() is None:
            self.run("timeout", "5", "scancel", "--me", check=False)
            os.killpg(self.daemons.pid, signal.SIGKILL)
        self.daemons.wait()
