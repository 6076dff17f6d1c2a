"""Private connections between our processes. They are inherited or handed over, so nothing listens on an address."""

import os
import socket
from multiprocessing.connection import Connection


def hand_over(through: Connection, message: object, connection: Connection) -> None:
    """Send a message and then one end of a connection, which is closed here."""
    with connection, _socket(through) as channel:
        through.send(message)
        socket.send_fds(channel, [b"."], [connection.fileno()])


def take_over(through: Connection) -> Connection:
    """The connection that follows a message sent by `hand_over`."""
    with _socket(through) as channel:
        handles = socket.recv_fds(channel, 1, 1)[1]
    if not handles:
        raise EOFError
    os.set_inheritable(handles[0], False)
    return Connection(handles[0])


def hang_up(connection: Connection) -> None:
    """End it for both sides, and wake any thread that waits on it."""
    with _socket(connection) as channel:
        channel.shutdown(socket.SHUT_RDWR)


def _socket(connection: Connection) -> socket.socket:
    channel = socket.socket(fileno=os.dup(connection.fileno()))
    channel.setblocking(True)
    return channel
