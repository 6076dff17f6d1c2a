"""Ray's worker processes, forked from one that has their libraries loaded instead of each importing them for 3 s.

Our private Ray runs this file in place of its own worker script. It passes the command to the fork server and stays for
as long as the forked worker lives. It must start quickly, so it imports nothing of ours.
"""

import json
import os
import runpy
import signal
import socket
import sys
from pathlib import Path

SOCKET_VARIABLE = "SEARCH_FORK_SERVER"


def start_fork_server(folder: Path, inherited: int) -> None:
    """Call this before Ray starts any thread. `inherited` is a descriptor that the fork server must not keep open."""
    with socket.socket(socket.AF_UNIX) as listener:
        # The folder is ours alone, so nobody else can reach the socket.
        os.environ[SOCKET_VARIABLE] = str(folder / f"forks-{os.getpid()}")
        listener.bind(os.environ[SOCKET_VARIABLE])
        listener.listen()
        if os.fork():
            return
        try:
            os.close(inherited)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            while True:
                with listener.accept()[0] as request:
                    if not os.fork():
                        listener.close()
                        _become_worker(request)
        finally:
            os._exit(0)


def _become_worker(request: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    arguments, environment = json.loads(request.makefile().readline())
    os.environ.update(environment)
    sys.argv = [argument for argument in arguments if not argument.startswith("--language=")]
    runpy.run_path(sys.argv[0], run_name="__main__")
    os._exit(0)


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ[SOCKET_VARIABLE])
        server.sendall(json.dumps([sys.argv[1:], dict(os.environ)]).encode() + b"\n")
        server.recv(1)
