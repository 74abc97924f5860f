"""A run over two hosts, which are network namespaces on this machine, through real ssh."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from deap_depnet import synthetic_study
from tests.cli.test_interruptions import FILES, wait_for
from tests.support import COLUMNS, can_isolate, depnet, write_table

ADDRESSES = ("10.77.0.1", "10.77.0.2")


def shell(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def first_host(tmp_path):
    """The command prefix for the first host. On the second, `private` is an empty folder."""
    sshd = shutil.which("sshd")
    if not (sshd and can_isolate()):
        pytest.skip("needs sshd, iproute2, and the privilege to make network namespaces")
    (tmp_path / "private").mkdir()
    shell("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec ssh -F none -i {tmp_path}/key "$@"\n')
    (tmp_path / "ssh").chmod(0o755)
    (tmp_path / "sshd_config").write_text(
        f"HostKey {tmp_path}/key\nAuthorizedKeysFile {tmp_path}/key.pub\n"
        "StrictModes no\nPasswordAuthentication no\nPidFile none\n"
    )
    names = [f"depnet{os.getpid()}-{k}" for k in range(2)]
    with ExitStack() as cleanup:
        for name in names:
            shell("ip", "netns", "add", name)
            cleanup.callback(shell, "ip", "netns", "delete", name)
        shell(
            "ip",
            "-n",
            names[0],
            "link",
            "add",
            "eth0",
            "type",
            "veth",
            "peer",
            "eth0",
            "netns",
            names[1],
        )
        for name, address in zip(names, ADDRESSES, strict=True):
            hide = f"mount -t tmpfs none {tmp_path}/private" if name == names[1] else "true"
            script = (
                f"ip address add {address}/24 dev eth0 && ip link set eth0 up && ip link set lo up"
                f" && {hide} && mount -t tmpfs none /run && mkdir /run/sshd"
                f" && exec {sshd} -D -f {tmp_path}/sshd_config"
            )
            # Ending a host's first process ends everything in its process namespace.
            host = ["ip", "netns", "exec", name, "unshare", "--pid", "--kill-child", "--mount-proc"]
            server = cleanup.enter_context(subprocess.Popen([*host, "sh", "-c", script]))
            cleanup.callback(server.kill)
            wait_for(lambda name=name: ":22 " in shell("ip", "netns", "exec", name, "ss", "-ltn"))
        yield ["ip", "netns", "exec", names[0]]


def test_two_hosts_give_the_local_result(first_host, tmp_path):
    private = tmp_path / "private"
    table = write_table(private / "trial.csv", synthetic_study(participants=8))
    ssh = [tmp_path / "ssh", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"]
    assert [shell(*first_host, *ssh, host, "ls", private).split() for host in ADDRESSES] == [
        ["trial.csv"],
        [],
    ]

    (tmp_path / "hosts").write_text("".join(f"{address} 1\n" for address in ADDRESSES))
    launcher = [
        sys.executable,
        "-m",
        "scoop",
        "--hostfile",
        tmp_path / "hosts",
        "--ssh-executable",
        ssh[0],
    ]
    run = ["run", table, *COLUMNS, "--quick", "--permutations", 1, "--out"]
    output = shell(
        *first_host, *launcher, Path(sys.executable).with_name("depnet"), *run, private / "spread"
    )
    assert "Workers that evaluated: 2" in output
    depnet(*run, private / "local")
    for name in FILES:
        assert (private / "spread" / name).read_bytes() == (private / "local" / name).read_bytes()
