"""Ways to start the ranks of an MPI job: on this machine, or on two hosts that a test makes."""

import os
import subprocess
from contextlib import contextmanager

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",  # Looking for faster networks takes most of a start.
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}
NETWORK = "10.213.7"


class Launcher:
    def __init__(self, build_dir, mpirun=("mpirun", "--mca", "btl", "vader,self")):
        self._program = build_dir / "ommat"
        self._mpirun = [*mpirun, "--oversubscribe", "--bind-to", "none"]
        # A sanitizer's dlopen does not search beside the program.
        module = {"OMMAT_MPI_MODULE": str(build_dir / "libommat-mpi.so")}
        self.variables = os.environ | OPEN_MPI | (module if "asan" in build_dir.name else {})

    def start(self, each_rank, wrapper=()):
        """each_rank has a list of arguments for each."""
        words = list(self._mpirun)
        for arguments in each_rank:
            words += ["-n", 1, *wrapper, self._program, *arguments, ":"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(list(map(str, words[:-1])), env=self.variables, text=True, **pipes)

    def run_each(self, *each_rank):
        return finish(self.start(each_rank))

    def __call__(self, ranks, *arguments):
        return self.run_each(*[arguments] * ranks)


def finish(job):
    try:
        out, errors = job.communicate(timeout=120)
    finally:
        job.terminate()
    return subprocess.CompletedProcess(job.args, job.returncode, out, errors)


def ip(*words):
    return subprocess.run(["ip", *words], capture_output=True, text=True, check=True).stdout


@contextmanager
def two_hosts(build_dir, folder):
    """Network namespaces joined by a veth pair. Gives their launcher, and the bytes sent so far."""
    names = [f"ommat-{os.getpid()}-{host}" for host in (1, 2)]
    agent = folder / "agent"  # In place of ssh.
    agent.write_text(
        f"#!/bin/sh\nshift\n"
        f'exec ip netns exec {names[1]} unshare --uts sh -c "hostname second; $*"\n'
    )
    agent.chmod(0o755)
    try:
        for name in names:
            ip("netns", "add", name)
        ip("-n", names[0], *f"link add wire type veth peer name wire netns {names[1]}".split())
        for host, name in enumerate(names, 1):
            ip("-n", name, "address", "add", f"{NETWORK}.{host}/24", "dev", "wire")
            for device in "wire", "lo":
                ip("-n", name, "link", "set", device, "up")
        inside = "netns", "exec", names[0]
        settings = {"plm_rsh_agent": agent, "btl": "tcp,self", "btl_tcp_if_include": "wire"}
        mpirun = ["ip", *inside, "mpirun", "--host", f"{NETWORK}.1,{NETWORK}.2", "--map-by", "node"]
        mpirun += [word for pair in settings.items() for word in ("--mca", *pair)]
        counter = "/sys/class/net/wire/statistics/tx_bytes"
        yield Launcher(build_dir, mpirun), lambda: int(ip(*inside, "cat", counter))
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True, check=False)
