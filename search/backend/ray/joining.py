"""The driver's side of joining a cluster that this machine is a node of."""

import getpass
import ipaddress
import os
import shutil
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from search.backend.local.launcher import launcher
from search.backend.messages import Joined, Needs, Notice, Problem
from search.backend.ray.shipping import code_files
from search.errors import RunError
from spaces.errors import InputError

CONNECT_SECONDS = 3
JOIN_SECONDS = 60
EVERY_FIT_NEEDS = ("cloudpickle", "numpy", "sklearn")
USE_SUBMIT = "From outside a cluster, use: python -m search submit --jobs-url URL"


def find_head(address: str) -> str:
    """The head's address as this node knows it. Ray itself would try a wrong one for minutes."""
    heads = _heads_of_this_machine()
    if address != "auto":
        host, port = split_address(address)
        if not answers(host, port, CONNECT_SECONDS):
            raise InputError(f"Nothing answers at {address}. Check the address and that Ray is up. {USE_SUBMIT}")
        if matching := [head for head in heads if _is_same(head, address)]:
            return matching[0]
    elif len(heads) == 1:
        return heads[0]
    if heads:
        raise InputError(
            f"--address {address} does not name this machine's cluster. Give {' or '.join(heads)}. {USE_SUBMIT}"
        )
    raise InputError(f"--address works on a node of the cluster, and no Ray node runs here. {USE_SUBMIT}")


def join_cluster(address: str, needs: Needs, say: Callable[[str], None]) -> None:
    """Check the cluster and send it the code. The process that has joined then waits for `Pool.start_ray`."""
    starter, needs = launcher(), needs._replace(libraries=tuple(sorted({*EVERY_FIT_NEEDS, *needs.libraries})))
    if unused := starter.resting.pop(("ray", address), None):
        unused.close()
    code = _gather_code(Path(tempfile.mkdtemp(dir=starter.folder)))
    # The launcher's environment may be older than a token that the user's program has set.
    settings = {name: value for name, value in os.environ.items() if name.startswith("RAY_")}
    host = starter.fork("search.backend.ray.host:on_cluster", find_head(address), code, needs, starter.folder, settings)
    starter.resting["ray", address] = host
    try:
        while host.poll(JOIN_SECONDS):
            match host.recv():
                case Notice(text):
                    say(text)
                case Problem(text, bad_input):
                    raise (InputError if bad_input else RunError)(text)
                case Joined():
                    return
    except (EOFError, ConnectionError):
        raise RunError(f"Ray stopped while joining {address}. {starter.log_tail()}") from None
    host.close()
    raise RunError(f"The cluster at {address} did not let us join within {JOIN_SECONDS} s. Look at `ray status`.")


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return str(os.getuid())


def split_address(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    raise InputError(f"--address takes the head's HOST:PORT, such as 10.0.0.1:6379, or auto. {USE_SUBMIT}")


def answers(host: str, port: int, seconds: float) -> bool:
    try:
        socket.create_connection((host, port), seconds).close()
    except (OSError, UnicodeError):
        return False
    return True


def is_loopback(host: str) -> bool:
    return any(ipaddress.ip_address(ip).is_loopback for ip in _ips(host))


def _heads_of_this_machine() -> list[str]:
    """A node is a machine that runs a raylet. Those of searches' private Rays do not count."""
    commands = (found.info["cmdline"] or [""] for found in psutil.process_iter(["cmdline"]))
    flag = "--gcs-address="
    heads = {
        word.removeprefix(flag)
        for command in commands
        if Path(command[0]).name == "raylet" and not any("/search-" in word for word in command if "socket" in word)
        for word in command
        if word.startswith(flag)
    }
    return sorted(heads)


def _is_same(head: str, address: str) -> bool:
    (head_host, head_port), (host, port) = split_address(head), split_address(address)
    own = {entry.address for entries in psutil.net_if_addrs().values() for entry in entries}
    both_here = own & _ips(head_host) and (own & _ips(host) or is_loopback(host))
    return head_port == port and bool(both_here or _ips(head_host) & _ips(host))


def _ips(host: str) -> set[str]:
    try:
        return {str(entry[4][0]) for entry in socket.getaddrinfo(host, None)}
    except OSError:
        return set()


def _gather_code(folder: Path) -> Path:
    for place, path in code_files().items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / place)
    return folder
