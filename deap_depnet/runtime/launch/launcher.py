"""Start a private run's processes, here or through ssh, and end them all when the program ends.

SCOOP's launcher cannot do this part: it turns ssh's host checking off, and loses the exit status.
"""

import shlex
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import replace

from deap_depnet.errors import InputError
from deap_depnet.runtime.launch import orders
from deap_depnet.runtime.launch.orders import Order, Process
from deap_depnet.runtime.launch.plan import Plan, is_here
from deap_depnet.runtime.launch.sockets import LOOPBACK, new_key

# No terminal, which would echo the key. No questions, since nobody could answer them.
_SSH_OPTIONS = ("-T", "-x", "-oBatchMode=yes", "-oServerAliveInterval=60")
_SSH_FAILED = 255
_FAREWELL_SECONDS = orders.GRACE_SECONDS + 5


class _Signalled(BaseException):
    """Carries the signal's number."""


def launch(plan: Plan) -> int:
    """Run the program, and return its exit status."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT):
        signal.signal(number, _raise_signalled)
    run = _Run(plan)
    try:
        run.start()
        return run.wait()
    except _Signalled as signalled:
        (number,) = signalled.args
        run.signal_program(number)
        return 128 + number
    finally:
        run.end()


def _raise_signalled(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_DFL)  # a second one does not wait
    raise _Signalled(number)


class _Run:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # The broker, the first host and the others, each with the name of its machine.
        self.machines: dict[Process, str] = {}
        self.first_host: Process | None = None

    def start(self) -> None:
        order = Order(new_key(), self.plan.loopback)
        ports = self._start_broker(order)
        for host in self.plan.hosts:
            arguments = _bootstrap_arguments(self.plan, host.name, ports)
            own = replace(
                order, arguments=arguments, workers=host.workers, origin=self.first_host is None
            )
            tunnels = ports if self.plan.options.tunnel else ()
            process = self._start(host.name, _command(self.plan, host.name, "host", tunnels), own)
            self.first_host = self.first_host or process

    def wait(self) -> int:
        assert self.first_host is not None
        while self.first_host.poll() is None:
            for process in self.machines:
                if process is not self.first_host and process.poll():
                    raise self._failure(process)
            time.sleep(0.05)
        return orders.shell_status(self.first_host)

    def signal_program(self, number: int) -> None:
        if self.first_host:
            orders.send_line(self.first_host, str(int(number)))
            orders.wait_for_all([self.first_host], _FAREWELL_SECONDS)

    def end(self) -> None:
        for process in self.machines:
            assert process.stdin is not None
            process.stdin.close()
        orders.wait_for_all(list(self.machines), _FAREWELL_SECONDS)
        for process in self.machines:
            orders.kill(process)

    def _start_broker(self, order: Order) -> list[str]:
        name = self.plan.broker_host
        broker = self._start(name, _command(self.plan, name, "broker"), order, subprocess.PIPE)
        assert broker.stdout is not None
        for line in broker.stdout:  # a login script may print something first
            _, found, ports = line.decode(errors="replace").partition(orders.PORTS_PREFIX)
            if found:
                return ports.split()
        broker.wait()
        raise self._failure(broker)

    def _start(
        self, machine: str, command: list[str], order: Order, stdout: int | None = None
    ) -> Process:
        try:
            process = orders.start(command, order, stdout)
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
        self.machines[process] = machine
        return process

    def _failure(self, process: Process) -> InputError:
        name, status = self.machines[process], orders.shell_status(process)
        if status == _SSH_FAILED:
            cause = f"ssh to {name} failed; check that 'ssh {name} true' asks no question, and"
        elif status > 128:
            cause = f"the run's process on {name} was killed by signal {status - 128};"
        else:
            cause = f"the run cannot start on {name}; check that it has this environment, and"
        return InputError(f"{cause} run the same command again")


def _command(plan: Plan, machine: str, role: str, tunnels: Sequence[str] = ()) -> list[str]:
    """Anyone on a machine can read a command line, so the key is no part of it."""
    options = plan.options
    folders, prolog = options.pythonpath[0], options.prolog[0]
    steps = []
    if prolog:
        steps.append(f"source {shlex.quote(prolog)} </dev/null")
    if folders:
        steps.append(f'export PYTHONPATH={shlex.quote(folders)}"${{PYTHONPATH:+:$PYTHONPATH}}"')
    nice = ["nice", "-n", str(options.nice)] if options.nice else []
    steps.append(shlex.join(["exec", *nice, *options.python_interpreter, *orders.MODULE, role]))
    command = ["bash" if prolog else "sh", "-c", " && ".join(steps)]
    if is_here(machine):
        return command
    ssh = [options.ssh_executable, *_SSH_OPTIONS]
    for port in tunnels:
        ssh += ["-oExitOnForwardFailure=yes", "-R", f"{LOOPBACK}:{port}:{LOOPBACK}:{port}"]
    return [*ssh, "--", machine, shlex.join(command)]


def _bootstrap_arguments(plan: Plan, machine: str, ports: list[str]) -> list[str]:
    options, (task_port, meta_port) = plan.options, ports
    switches = {"--profile": options.profile, "--debug": options.debug}
    verbosity = 0 if options.quiet else min(options.verbose, 3)
    return [
        f"--size={plan.size}",
        f"--workingDirectory={options.path}",
        f"--brokerHostname={LOOPBACK if machine == plan.broker_host else plan.broker_address}",
        f"--externalBrokerHostname={plan.broker_address}",
        f"--taskPort={task_port}",
        f"--metaPort={meta_port}",
        *(switch for switch, given in switches.items() if given),
        *["-v"] * verbosity,
        options.executable,
        *options.args,
    ]
