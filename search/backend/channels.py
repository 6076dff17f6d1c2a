"""Private connections between our processes. They are inherited or handed over, so nothing listens on an address."""

import os
import socket
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

WAITS_FOR_RECEIPT = sys.platform == "darwin"
"""macOS can lose a descriptor that its sender closes before it has been received."""


def hand_over(through: Connection, message: object, connection: Connection) -> None:
    """Send a message and then one end of a connection, which is closed here."""
    with connection, _socket(through) as channel:
        through.send(message)
        if not WAITS_FOR_RECEIPT:
            socket.send_fds(channel, [b"."], [connection.fileno()])
            return
        # The receipt has a pipe of its own, since another thread may be reading `through`.
        receipt, theirs = os.pipe()
        try:
            socket.send_fds(channel, [b"."], [connection.fileno(), theirs])
        finally:
            os.close(theirs)
        threading.Thread(target=_close_on_receipt, args=(receipt, os.dup(connection.fileno())), daemon=True).start()


def _close_on_receipt(receipt: int, descriptor: int) -> None:
    """The pipe ends when the receiver closes its end, or dies."""
    os.read(receipt, 1)
    os.close(receipt)
    os.close(descriptor)


def take_over(through: Connection) -> Connection:
    """The connection that follows a message sent by `hand_over`."""
    with _socket(through) as channel:
        handles = socket.recv_fds(channel, 1, 2)[1]
    if not handles:
        raise EOFError
    for receipt in handles[1:]:
        os.close(receipt)
    os.set_inheritable(handles[0], False)
    return Connection(handles[0])


def hang_up(connection: Connection) -> None:
    """End it for both sides, and wake any thread that waits on it."""
    with _socket(connection) as channel, suppress(OSError):  # macOS refuses if the other side has gone.
        channel.shutdown(socket.SHUT_RDWR)


def _socket(connection: Connection) -> socket.socket:
    channel = socket.socket(fileno=os.dup(connection.fileno()))
    channel.setblocking(True)
    return channel
