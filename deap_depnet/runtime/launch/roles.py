"""What the launcher's processes do: be the broker, look after a host, or be one of its workers."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import IO, Any

from deap_depnet.runtime.launch import orders
from deap_depnet.runtime.launch.orders import GRACE_SECONDS, Order, Process


def play_role() -> None:
    role = {"broker": _be_broker, "host": _be_host, "worker": _be_worker}[sys.argv[1]]
    raise SystemExit(role(*orders.receive()))


def _be_broker(order: Order, pipe: IO[bytes]) -> None:
    import zmq
    from scoop.broker.brokerzmq import Broker

    _join_run(order, pipe, leave=partial(os._exit, 0))
    broker = Broker()
    print(orders.PORTS_PREFIX, *broker.getPorts(), flush=True)
    while not broker.context.closed:
        try:
            broker.run()
        except zmq.ZMQError as error:
            # It wrote to a dead worker. If that was a task, the origin will send it again.
            if error.errno != zmq.EHOSTUNREACH:
                raise


def _be_host(order: Order, pipe: IO[bytes]) -> int:
    """Keep the workers until the program ends, or the launcher says so or dies."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    command = [sys.executable, *orders.MODULE, "worker"]
    workers: list[Process] = []
    over = threading.Event()

    def await_launcher() -> None:
        line = pipe.readline()  # a signal for the program, if the launcher got one
        if order.origin:
            workers[0].send_signal(int(line or signal.SIGTERM))
        over.set()

    try:
        for number in range(order.workers or os.cpu_count() or 1):
            own = replace(order, origin=order.origin and number == 0)
            workers.append(orders.start(command, own))
        threading.Thread(target=await_launcher, daemon=True).start()
        while not over.wait(0.05):
            if order.origin and workers[0].poll() is not None:
                break
        orders.wait_for_all(workers, GRACE_SECONDS)
    finally:
        for worker in workers:
            orders.kill(worker)
    return orders.shell_status(workers[0]) if order.origin else 0


def _be_worker(order: Order, pipe: IO[bytes]) -> object:
    """Run SCOOP's bootstrap, which would print a traceback for any exit and forget its status."""
    from scoop import futures
    from scoop.bootstrap.__main__ import Bootstrap

    _join_run(order, pipe, leave=partial(os.killpg, os.getpid(), signal.SIGKILL))
    # It stays 1 if SCOOP gives up before the program has ended.
    status: object = 1

    def run_and_note_status(program: Callable[[], Any]) -> None:
        nonlocal status
        try:
            program()
            status = 0
        except SystemExit as request:
            status = request.code
        except KeyboardInterrupt:
            status = 128 + signal.SIGINT
        except Exception:
            traceback.print_exc()

    start_scoop = futures._startup
    futures._startup = lambda program: start_scoop(run_and_note_status, program)
    sys.argv[1:] = ["--origin", *order.arguments] if order.origin else order.arguments
    bootstrap = Bootstrap()
    # Tasks name the script's functions as those of `__main__`, so that is where they must go.
    bootstrap.run = partial(bootstrap.run, vars(sys.modules["__main__"]))
    try:
        bootstrap.main()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


def _join_run(order: Order, pipe: IO[bytes], leave: Callable[[], object]) -> None:
    """Use the run's key, and `leave` if the process that started this one goes."""
    from deap_depnet.runtime.launch.sockets import make_private

    def await_parent() -> None:
        pipe.read()
        leave()

    threading.Thread(target=await_parent, daemon=True).start()
    make_private(order.key, order.loopback)
