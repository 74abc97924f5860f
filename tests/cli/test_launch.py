"""`depnet launch` on one machine. What needs a network is in test_cluster.py."""

import json
import os
import signal

import pytest
import zmq
from scoop import utils
from scoop.launcher import ScoopApp

from deap_depnet import InputError
from deap_depnet.cli.launch import launch_program
from deap_depnet.runtime.launch import sockets
from deap_depnet.runtime.launch.plan import make_plan
from tests.cli.launching import LAUNCH, PROGRAM, SQUARES, processes_in, run_in, serving
from tests.cli.stranger import is_heard
from tests.cli.test_interruptions import wait_for


def test_the_options_and_arguments_arrive_and_the_status_comes_back(tmp_path):
    (elsewhere := tmp_path / "some where").mkdir()
    (prolog := tmp_path / "prolog.sh").write_text("echo noise; export GREETING=hello")
    options = [
        "-n",
        1,
        "--path",
        elsewhere,
        "--nice",
        3,
        "--prolog",
        prolog,
        "--pythonpath",
        "/a b",
    ]
    arguments = ["two words", "$HOME", "--help", "-n", "5"]
    done = run_in(tmp_path, *LAUNCH, *options, "--profile", PROGRAM, "describe", *arguments)
    assert (done.returncode, done.stderr) == (7, "")
    *facts, path = json.loads(done.stdout.splitlines()[-1])
    assert facts == [arguments, str(elsewhere), min(os.nice(0) + 3, 19), "hello"]
    assert "/a b" in path
    assert any(elsewhere.glob("profile/*.prof"))


def test_an_error_gets_its_own_traceback_alone(tmp_path):
    done = run_in(tmp_path, *LAUNCH, "-n", 2, PROGRAM, "raise")
    assert done.returncode == 1
    assert (done.stdout + done.stderr).count("Traceback") == 1
    assert done.stderr.endswith("'one'\n")
    assert not processes_in(tmp_path)


def test_a_command_ends_as_it_does_without_the_launcher(tmp_path):
    done = run_in(tmp_path, *LAUNCH, "-n", 2, "run", "--seed", "x")
    alone = run_in(tmp_path, *LAUNCH[:-1], "run", "--seed", "x")
    assert (done.returncode, done.stdout, done.stderr) == (2, "", alone.stderr)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process(tmp_path, number):
    with serving(tmp_path, *LAUNCH, "-n", 2, workers=2) as run:
        assert {run.facts["sleeper"], *run.facts["others"]} < set(processes_in(tmp_path))
        run.process.send_signal(number)
        status, output = run.ending()
        wait_for(lambda: not processes_in(tmp_path))
    assert status == (-number if number == signal.SIGKILL else 128 + number)
    interrupted = "Interrupted. Run the same command again to resume."
    assert output.strip() == (interrupted if number == signal.SIGINT else "")


def test_the_run_outlives_an_idle_worker(tmp_path):
    with serving(tmp_path, *LAUNCH, "-q", "-n", 2, workers=2) as run:
        os.kill(*run.facts["others"], signal.SIGKILL)
        status, output = run.finish()
    assert status == 0
    assert SQUARES in output
    assert "Traceback" not in output


def test_a_dead_broker_ends_the_run_in_one_line(tmp_path):
    with serving(tmp_path, *LAUNCH, "-n", 2, workers=2) as run:
        (broker,) = (pid for pid, line in processes_in(tmp_path).items() if "\0broker\0" in line)
        os.kill(broker, signal.SIGKILL)
        status, output = run.ending()
    assert (status, output.count("\n")) == (1, 1)
    assert "killed by signal 9; run the same command again" in output


def test_a_python_that_does_not_start_is_reported(tmp_path):
    done = run_in(tmp_path, *LAUNCH, "--python-interpreter", "false", PROGRAM)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "check that it has this environment" in done.stderr


def test_half_of_the_key_is_not_enough(monkeypatch):
    public, secret = zmq.curve_keypair()
    monkeypatch.setattr(sockets._Run, "public_key", public)
    monkeypatch.setattr(sockets._Run, "secret_key", secret)
    context = sockets._Context()
    try:
        server = context.socket(zmq.ROUTER)
        address = f"127.0.0.1:{server.bind_to_random_port('tcp://*')}"
        assert is_heard(address, (public, public, secret))
        assert not is_heard(address, (public, *zmq.curve_keypair()))
        assert not is_heard(address)
    finally:
        context.destroy(0)


@pytest.mark.parametrize("total", range(1, 10))
def test_workers_are_shared_out_as_by_scoop(total):
    names = ["a", "a", "b", "b", "b", "c"]
    app = ScoopApp.__new__(ScoopApp)
    app.externalHostname = "a"
    plan = make_plan(["--hosts", *names, "-n", str(total), "script.py"])
    assert plan.hosts == app.divideHosts(utils.getHostsFromList(names), total)
    assert (plan.size, plan.loopback) == (total, total <= 2)


def test_a_host_with_no_count_is_kept_beside_one_with_a_count(tmp_path):
    (tmp_path / "hosts").write_text("a 1\nb\n")
    plan = make_plan(["--hostfile", str(tmp_path / "hosts"), "script.py"])
    assert (plan.hosts, plan.size) == ([("a", 1), ("b", 0)], 0)


def test_slurm_names_the_hosts(tmp_path, monkeypatch):
    (tmp_path / "scontrol").write_text("#!/bin/sh\necho node1; echo node2\n")
    (tmp_path / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SLURM_NODELIST", "node[1-2]")
    monkeypatch.setenv("SLURM_TASKS_PER_NODE", "3,2")
    monkeypatch.setenv("SLURM_NTASKS", "5")
    plan = make_plan(["run"])
    assert (plan.hosts, plan.broker_address) == ([("node1", 3), ("node2", 2)], "node1")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name a script"),
        ("--hosts a b script.py", "put -- before it"),
        ("absent.py", "neither a script"),
        ("--rsh run", "unencrypted"),
        ("--backend TCP run", "cannot use a key"),
        ("-b 2 run", "one broker"),
        ("-n 0 run", "at least 1"),
        ("-n many run", "invalid int"),
        ("--hostfile absent run", "cannot read the list of hosts"),
        (f"--hostfile {os.devnull} run", "names no host"),
    ],
)
def test_bad_options_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        launch_program(arguments.split(), {"run"})
