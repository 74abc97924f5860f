"""Someone without the key, who knows a test run's ports. As a script it takes their addresses.

It offers each a task that makes the file `stranger`, and prints how many heard it.
"""

import pickle
import sys
from pathlib import Path

import scoop
import zmq
from scoop.broker.brokerzmq import TASK
from zmq.utils.monitor import recv_monitor_message

REFUSALS = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_DISCONNECTED
)


def is_heard(address, keys=None, message=(b"",)):
    """`keys` are the server's public key and the client's pair."""
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger = 0
        if keys:
            socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = keys
        with socket.get_monitor_socket(REFUSALS | zmq.EVENT_HANDSHAKE_SUCCEEDED) as monitor:
            monitor.rcvtimeo = 60_000  # a port that cannot be reached proves nothing
            socket.connect(f"tcp://{address}")
            heard = recv_monitor_message(monitor)["event"] == zmq.EVENT_HANDSHAKE_SUCCEEDED
            socket.disable_monitor()  # an event for a closed monitor would block ZeroMQ
        if heard:
            socket.linger = 60_000
            socket.send_multipart(message)
    return heard


if __name__ == "__main__":
    from scoop.futures import Future

    scoop.worker = b"127.0.0.1:1"
    future = Future(None, Path.touch, Path("stranger"))
    # A worker reads the second part, and the broker passes on the third.
    task = [TASK, pickle.dumps(future), pickle.dumps(future)]
    print(sum(is_heard(address, message=task) for address in sys.argv[1:]))
