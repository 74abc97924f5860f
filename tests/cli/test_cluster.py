"""Runs over hosts that are network namespaces on this machine, through real ssh."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from deap_depnet import synthetic_study
from tests.cli import stranger
from tests.cli.launching import (
    LAUNCH,
    PLAIN_SCOOP,
    PROGRAM,
    SQUARES,
    processes_in,
    run_in,
    serving,
    shell,
)
from tests.cli.test_interruptions import FILES, wait_for
from tests.support import COLUMNS, can_isolate, depnet, write_table

# The third takes no part in any run, and the first's ssh does not know it.
ADDRESSES = FIRST, SECOND, THIRD = ("10.77.0.1", "10.77.0.2", "10.77.0.3")


class Cluster(NamedTuple):
    """Only on the first host does `folder / "private"` hold anything."""

    folder: Path
    namespaces: dict[str, str]

    def on(self, address):
        return ["ip", "netns", "exec", self.namespaces[address]]

    def options(self, *hosts):
        return ["--hosts", *hosts, "--ssh-executable", self.folder / "ssh"]

    def listeners(self, address):
        """Pairs of an address and a port, leaving out sshd's own."""
        lines = shell(*self.on(address), "ss", "-Hltun").splitlines()
        pairs = [line.split()[4].rsplit(":", 1) for line in lines]
        return [(interface, port) for interface, port in pairs if port != "22"]

    def strangers_heard(self, source, addresses):
        return int(shell(*self.on(source), sys.executable, stranger.__file__, *addresses))

    def run_processes(self):
        """The command lines of the launcher's processes, on every host."""
        lines = []
        for name in self.namespaces.values():
            for pid in shell("ip", "netns", "pids", name).split():
                with suppress(OSError):
                    lines.append(Path("/proc", pid, "cmdline").read_text())
        return [line for line in lines if "deap_depnet.runtime.launch" in line]


def prepare_ssh(folder):
    shell("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
    (folder / "known_hosts").write_text(f"{FIRST},{SECOND} {(folder / 'key.pub').read_text()}")
    # A setting that picks OpenBLAS's routines changes its rounding, so every host must have it.
    (folder / "ssh_config").write_text(
        f"IdentityFile {folder}/key\nUserKnownHostsFile {folder}/known_hosts\nSendEnv OPENBLAS_*\n"
    )
    (folder / "ssh").write_text(f'#!/bin/sh\nexec ssh -F {folder}/ssh_config "$@"\n')
    (folder / "ssh").chmod(0o755)
    (folder / "sshd_config").write_text(
        f"HostKey {folder}/key\nAuthorizedKeysFile {folder}/key.pub\n"
        "StrictModes no\nPasswordAuthentication no\nPidFile none\nAcceptEnv OPENBLAS_*\n"
    )


def connect(first, others):
    """Give each namespace an `eth0`. The first's is a bridge, which joins them all."""
    shell(*f"ip -n {first} link add eth0 type bridge".split())
    for k, name in enumerate(others):
        shell(*f"ip -n {first} link add to{k} type veth peer eth0 netns {name}".split())
        shell(*f"ip -n {first} link set to{k} master eth0 up".split())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    sshd = shutil.which("sshd")
    if not (sshd and can_isolate()):
        pytest.skip("needs sshd, iproute2, and the privilege to make network namespaces")
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "private").mkdir()
    prepare_ssh(folder)
    names = [f"depnet{os.getpid()}-{k}" for k in range(3)]
    cluster = Cluster(folder, dict(zip(ADDRESSES, names, strict=True)))
    with ExitStack() as cleanup:
        for name in names:
            shell("ip", "netns", "add", name)
            cleanup.callback(shell, "ip", "netns", "delete", name)
        connect(names[0], names[1:])
        for address in ADDRESSES:
            hide = "true" if address == FIRST else f"mount -t tmpfs none {folder}/private"
            script = (
                f"ip address add {address}/24 dev eth0 && ip link set eth0 up && ip link set lo up"
                f" && {hide} && mount -t tmpfs none /run && mkdir /run/sshd"
                f" && exec {sshd} -D -f {folder}/sshd_config"
            )
            # Ending a host's first process ends everything in its process namespace.
            host = [*cluster.on(address), "unshare", "--pid", "--kill-child", "--mount-proc"]
            server = cleanup.enter_context(subprocess.Popen([*host, "sh", "-c", script]))
            cleanup.callback(server.kill)
            wait_for(lambda own=address: ":22 " in shell(*cluster.on(own), "ss", "-ltn"))
        yield cluster


def test_two_hosts_give_the_local_result(cluster):
    private = cluster.folder / "private"
    table = write_table(private / "trial.csv", synthetic_study(participants=8))
    ssh = [*cluster.on(FIRST), cluster.folder / "ssh"]
    assert [shell(*ssh, host, "ls", private) for host in (FIRST, SECOND)] == ["trial.csv\n", ""]

    run = ["run", table, *COLUMNS, "--quick", "--permutations", 1, "--out"]
    launch = [*cluster.on(FIRST), *LAUNCH, *cluster.options(FIRST, SECOND)]
    assert "Workers that evaluated: 2" in shell(*launch, *run, private / "spread")
    assert not cluster.run_processes()
    depnet(*run, private / "local")
    for name in FILES:
        assert (private / "spread" / name).read_bytes() == (private / "local" / name).read_bytes()


def test_a_third_host_can_submit_a_task_to_plain_scoop_but_not_to_us(cluster, tmp_path):
    def ports():
        return [f"{own}:{port}" for own in (FIRST, SECOND) for _, port in cluster.listeners(own)]

    (tmp_path / "busy").touch()
    launch = [*cluster.on(FIRST), *LAUNCH, *cluster.options(FIRST, SECOND)]
    with serving(tmp_path, *launch, workers=2) as run:
        assert len(ports()) == 4
        assert cluster.strangers_heard(THIRD, ports()) == 0
        assert run.facts["heard"]
        key, lines = (tmp_path / "key").read_text(), cluster.run_processes()
        assert len(lines) >= 5
        assert not any(key in line for line in lines)
        assert run.finish() == (0, f"{SQUARES}\n")
    assert not (tmp_path / "stranger").exists()
    assert not cluster.run_processes()

    (tmp_path / "go").unlink()
    with serving(tmp_path, *cluster.on(FIRST), *PLAIN_SCOOP, "-n", 2, workers=2) as run:
        assert run.output.count("ports are open") == 1
        assert cluster.strangers_heard(THIRD, ports()) > 0
        wait_for((tmp_path / "stranger").exists)
    wait_for(lambda: not processes_in(tmp_path))


@pytest.mark.parametrize("hosts", [["localhost", "localhost"], ["localhost", SECOND, "--tunnel"]])
def test_one_machine_or_a_tunnel_listens_on_loopback_alone(cluster, tmp_path, hosts):
    with serving(tmp_path, *cluster.on(FIRST), *LAUNCH, *cluster.options(*hosts), workers=2) as run:
        here = cluster.listeners(FIRST)
        assert len(here) >= 3
        for interface, _ in here + cluster.listeners(SECOND):
            assert re.fullmatch(r"127\.0\.0\.1|\[::ffff:127\.0\.0\.1\]", interface)
        assert cluster.strangers_heard(FIRST, [f"127.0.0.1:{port}" for _, port in here]) == 0
        assert run.finish() == (0, f"{SQUARES}\n")


@pytest.mark.skipif(os.cpu_count() > 32, reason="it starts a worker on every core")
@pytest.mark.parametrize("launcher", [LAUNCH, PLAIN_SCOOP], ids=["launch", "plain"])
def test_every_worker_of_a_hostfile_with_no_counts_is_used(cluster, tmp_path, launcher):
    (tmp_path / "hosts").write_text("localhost\n")
    command, cores = [*cluster.on(FIRST), *launcher, "--hostfile", "hosts"], os.cpu_count()
    with serving(tmp_path, *command, workers=cores) as run:
        assert len(run.facts["others"]) == cores - 1
        assert len(cluster.listeners(FIRST)) == cores + 2  # the broker has two
        assert SQUARES in run.finish()[1]
    wait_for(lambda: not processes_in(tmp_path))


def test_a_killed_launcher_leaves_nothing_on_any_host(cluster, tmp_path):
    options = [*cluster.options("localhost", SECOND), "--external-hostname", FIRST]
    with serving(tmp_path, *cluster.on(FIRST), *LAUNCH, *options, workers=2) as run:
        assert cluster.listeners(SECOND)
        run.process.kill()
        wait_for(lambda: not cluster.run_processes() and not processes_in(tmp_path))


@pytest.mark.parametrize("hosts", [[THIRD], [FIRST, THIRD]])
def test_a_host_that_ssh_does_not_know_is_refused(cluster, tmp_path, hosts):
    launch = [*cluster.on(FIRST), *LAUNCH, *cluster.options(*hosts)]
    done = run_in(tmp_path, *launch, PROGRAM, "serve", 2)
    assert done.returncode == 1
    assert "Host key verification failed" in done.stderr
    assert done.stderr.splitlines()[-1].startswith(f"Error: ssh to {THIRD} failed")
    assert not cluster.run_processes()
