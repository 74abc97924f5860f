"""Real processes, really killed. DEPNET_KILLS sets how many SIGKILLs there are."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from tests.support import COLUMNS, EXPERIMENTS, python_command, run_python, write_table

# Saving all the time makes it likely that a kill lands in a search, or in a write.
EAGER = """
from deap_depnet.cli.main import main
from deap_depnet.runtime import store
store.SAVE_EVERY_SECONDS = 0.02
if __name__ == "__main__":
    main()
"""
WAITING = """
import os, time
from scoop import futures
from deap_depnet.cli.main import main

def process_id(_):
    time.sleep(0.05)
    return os.getpid()

if __name__ == "__main__":
    while len(set(futures.map(process_id, range(8)))) < 2:
        pass
    print("both are idle", flush=True)
    time.sleep(1)
    main()
"""
FATAL = """
import os, scoop
from deap_depnet.cli.main import main
from deap_depnet.runtime import tasks

def die(*_):
    open("killed", "w").close()
    os.kill(os.getpid(), 9)

if __name__ == "__main__":
    main()
elif not scoop.IS_ORIGIN:
    tasks._stops = die
"""
FILES = ("result.json", "report.html", "model/model.safetensors", "model/model.json")


class Job:
    """A run that was never stopped, and the means to start it again elsewhere."""

    def __init__(self, folder, data):
        (folder / "eager.py").write_text(EAGER)
        table = write_table(folder / "trial.csv", data)
        size = ["--population", 8, "--generations", 4, "--permutations", 1]
        self.command = [folder / "eager.py", "run", table, *COLUMNS, *size, "--out"]
        self.folder = folder / "whole"
        started = time.monotonic()
        run_python(*self.command, self.folder, "--threads", 1)
        self.seconds = time.monotonic() - started

    def assert_same(self, out):
        for name in FILES:
            assert (out / name).read_bytes() == (self.folder / name).read_bytes(), name

    def assert_resumes(self, out, threads=2):
        run_python(*self.command, out, "--threads", threads)
        self.assert_same(out)


@pytest.fixture(scope="module")
def job(tmp_path_factory, small):
    return Job(tmp_path_factory.mktemp("job"), small)


@contextmanager
def started(*arguments, scoop=0, env=None):
    """A process group of its own, so that nothing else can be signalled or left behind."""
    with subprocess.Popen(
        python_command(*arguments, scoop=scoop),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        env=os.environ | (env or {}),
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def group_members(leader):
    """The live processes in the group, with their command lines."""
    members = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(folder.name)) == leader and (
                line := (folder / "cmdline").read_text()
            ):
                members[int(folder.name)] = line
    return members


def scoop_worker(leader):
    members = group_members(leader).items()
    (worker,) = (pid for pid, line in members if "bootstrap" in line and "--origin" not in line)
    return worker


@pytest.mark.parametrize("trial", range(int(os.environ.get("DEPNET_KILLS", 3))))
def test_sigkill_at_a_random_moment_changes_nothing(job, tmp_path, trial):
    moment = np.random.default_rng(trial).uniform(0, 0.9 * job.seconds)
    with started(*job.command, tmp_path, "--threads", 1 + trial % 2):
        time.sleep(moment)
    job.assert_resumes(tmp_path, threads=1 + trial // 2 % 2)


@pytest.mark.parametrize(("threads", "scoop"), [(1, 0), (2, 0), (1, 2)])
def test_ctrl_c_stops_a_kernel_call_of_hours(job, tmp_path, threads, scoop):
    (settings := tmp_path / "long.toml").write_text("[compact]\nepochs = 1_000_000_000")
    options = [tmp_path / "out", "--settings", settings, "--threads", threads]
    with started(*job.command, *options, scoop=scoop) as process:
        assert any("Searching" in line for line in process.stdout)
        time.sleep(3)
        os.killpg(process.pid, signal.SIGINT)
        assert "Run the same command again to resume" in process.communicate(timeout=60)[0]
        wait_for(lambda: not group_members(process.pid))
    assert scoop or process.returncode == 130


def test_a_default_run_opens_no_socket(tmp_path):
    script = EXPERIMENTS / "structure_search.py"
    with started(script, "--out", tmp_path, "--population", 50, "--generations", 9999) as process:
        wait_for(lambda: any(tmp_path.glob("checkpoints/*.zip")))
        # Frozen, it cannot close a file while we look.
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        targets = [str(fd.readlink()) for fd in Path(f"/proc/{process.pid}/fd").iterdir()]
        assert list(group_members(process.pid)) == [process.pid]
    assert any(".lock" in target for target in targets)
    assert not any("socket" in target for target in targets)


@pytest.mark.parametrize("victim", ["idle worker", "broker"])
def test_a_dead_broker_or_idle_worker_never_hangs_the_run(job, tmp_path, victim):
    (script := tmp_path / "waiting.py").write_text(WAITING)
    command = [script, *job.command[1:], tmp_path / "out"]
    with started(*command, scoop=2, env={"DEPNET_STALL_SECONDS": "2"}) as process:
        assert any("both are idle" in line for line in process.stdout)
        # The broker is a thread of the launcher.
        os.kill(process.pid if victim == "broker" else scoop_worker(process.pid), signal.SIGKILL)
        # Writing to a dead worker crashes it too, but now and then it never does, and the run ends.
        endings = ["broker has died"] + ["Finished."] * (victim == "idle worker")
        assert any(ending in line for line in process.stdout for ending in endings)
        wait_for(
            lambda: not any("--origin" in line for line in group_members(process.pid).values())
        )
    job.assert_resumes(tmp_path / "out")


def test_a_worker_killed_in_a_task_changes_nothing(job, tmp_path):
    (script := tmp_path / "fatal.py").write_text(FATAL)
    run_python(script, *job.command[1:], tmp_path / "out", scoop=2, cwd=tmp_path)
    assert (tmp_path / "killed").exists()
    job.assert_same(tmp_path / "out")
