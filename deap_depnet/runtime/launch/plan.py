"""SCOOP's command line, and what it says about where the workers go."""

import socket
import subprocess
from argparse import Namespace
from dataclasses import dataclass
from typing import NamedTuple

from scoop import launcher, utils

from deap_depnet.errors import InputError
from deap_depnet.runtime.launch.sockets import LOOPBACK


class Host(NamedTuple):
    """Zero `workers` means one for each of its cores."""

    name: str
    workers: int


@dataclass(frozen=True)
class Plan:
    """The first of the `hosts` runs the program. Workers reach the broker at `broker_address`."""

    options: Namespace
    hosts: list[Host]
    broker_address: str

    @property
    def broker_host(self) -> str:
        return LOOPBACK if self.options.tunnel else self.hosts[0].name

    @property
    def loopback(self) -> bool:
        return self.broker_address == LOOPBACK

    @property
    def size(self) -> int:
        """How many workers there are. Zero tells SCOOP that nobody has counted."""
        counts = [host.workers for host in self.hosts]
        return sum(counts) if all(counts) else 0


def is_here(name: str) -> bool:
    return name in (*utils.localHostnames, socket.gethostname())


def make_plan(arguments: list[str]) -> Plan:
    """`arguments` are those of `python -m scoop`."""
    parser = launcher.makeParser()
    parser.prog, parser.error = "depnet launch", _refuse
    options = parser.parse_args(arguments)
    _require_private(options)
    hosts = _hosts(options)
    return Plan(options, hosts, _broker_address(options, hosts))


def _refuse(message: str) -> None:
    raise InputError(f"{message}; see depnet launch --help")


def _require_private(options: Namespace) -> None:
    # Without a script, SCOOP would advertise its broker to the whole network.
    if not options.executable:
        raise InputError("name a script or a depnet command; after --hosts, put -- before it")
    if options.rsh:
        raise InputError("--rsh would send the run's key unencrypted; leave it out, to use ssh")
    if options.backend != "ZMQ":
        raise InputError("--backend TCP cannot use a key; leave it out")
    if options.b != 1:
        raise InputError("a private run has one broker; leave out -b")


def _hosts(options: Namespace) -> list[Host]:
    try:
        hosts = [Host(*host) for host in utils.getHosts(options.hostfile, options.hosts)]
    except (OSError, UnicodeError, subprocess.CalledProcessError) as error:
        raise InputError(f"cannot read the list of hosts: {error}") from None
    if not hosts:
        raise InputError(f"{options.hostfile} names no host; give each a line, such as 'node1 8'")
    if options.n is None and not all(host.workers for host in hosts):
        return hosts
    total = utils.getWorkerQte(hosts) if options.n is None else options.n
    if total < 1:
        raise InputError(f"-n takes a number of workers, at least 1, not {total}")
    return _share_out(total, hosts)


def _share_out(total: int, hosts: list[Host]) -> list[Host]:
    """As SCOOP does: fill the hosts in order, then deal out the rest."""
    counts: list[int] = []
    for host in hosts:
        counts.append(min(host.workers, total - sum(counts)))
    for turn in range(total - sum(counts)):
        counts[turn % len(hosts)] += 1
    return [Host(host.name, count) for host, count in zip(hosts, counts, strict=True) if count]


def _broker_address(options: Namespace, hosts: list[Host]) -> str:
    machines = {LOOPBACK if is_here(host.name) else host.name for host in hosts}
    if options.tunnel or len(machines) == 1:
        return LOOPBACK
    (address,) = options.external_hostname or [hosts[0].name]
    return socket.gethostname() if address in utils.loopbackReferences else address
