"""ZeroMQ sockets that encrypt what they send, and hear only those who hold the run's key.

Every process of a run has the same CURVE key pair, as a server and as a client.
"""

from types import SimpleNamespace
from typing import Any

import zmq
from zmq.auth.thread import ThreadAuthenticator

LOOPBACK = "127.0.0.1"


class _Run:
    secret_key = b""
    public_key = b""
    loopback = True


def new_key() -> str:
    return zmq.curve_keypair()[1].decode()


def make_private(key: str, loopback: bool) -> None:
    """Apply to the sockets that SCOOP makes from now on in this process, and to no others."""
    from scoop._comm import scoopzmq
    from scoop.broker import brokerzmq

    _Run.secret_key, _Run.public_key = key.encode(), zmq.curve_public(key.encode())
    _Run.loopback = loopback
    scoopzmq.zmq = brokerzmq.zmq = SimpleNamespace(**vars(zmq) | {"Context": _Context})


def is_private() -> bool:
    return bool(_Run.secret_key)


def present_key(socket: zmq.Socket[bytes]) -> None:
    """Prepare a socket to connect to this run, whether or not it is private."""
    if is_private():
        socket.curve_secretkey = _Run.secret_key
        socket.curve_publickey = socket.curve_serverkey = _Run.public_key


class _Socket(zmq.Socket[bytes]):
    """A worker's socket both binds and connects. Each call keeps the options that it found."""

    def bind(self, addr: str) -> Any:
        self.curve_secretkey, self.curve_server = _Run.secret_key, True
        # Without the authenticator's answer, refuse. ZeroMQ would otherwise admit.
        self.zap_domain, self.zap_enforce_domain = b"*", True
        return super().bind(addr.replace("//*:", f"//{LOOPBACK}:") if _Run.loopback else addr)

    def connect(self, addr: str) -> Any:
        present_key(self)
        return super().connect(addr)


class _KeyHolders:
    def callback(self, domain: str, key: bytes) -> bool:
        return key == _Run.public_key


class _Context(zmq.Context[_Socket]):
    _socket_class = _Socket
    _authenticator: ThreadAuthenticator | None = None

    def __init__(self, io_threads: int = 1) -> None:
        super().__init__(io_threads)
        self._authenticator = ThreadAuthenticator(self)
        self._authenticator.configure_curve_callback("*", _KeyHolders())
        self._authenticator.start()

    def destroy(self, linger: int | None = None) -> None:
        """The authenticator's sockets must not be closed while its thread uses them."""
        if self._authenticator:
            self._authenticator.stop()
        super().destroy(linger)
