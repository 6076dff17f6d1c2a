"""`ray up` with examples/cluster-ssh.yaml, against SSH servers in namespaces of this machine."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from tests.search.backend.machines import PATH, RAY, ROOT, Machine, Network, wait_until

SERVER = """
HostKey {key}
AuthorizedKeysFile {key}.pub
StrictModes no
PasswordAuthentication no
PidFile none
"""
SHELL = """
export PATH={tools}:{path} MACHINE_IP={ip} TMPDIR=~ RAY_TMPDIR=~
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
"""


def ssh(network: Network) -> None:
    """The file's `setup_commands` are left out, since the machines reach no package index."""
    key, tools = network.folder / "key", network.folder / "tools"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    tools.mkdir()
    (tools / "ray").write_text(f"#!{sys.executable}{RAY}")
    (tools / "ray").chmod(0o755)
    head, *workers = (_server(network, name, key, tools) for name in ("top", "first", "second"))
    laptop = network.add("laptop")

    config = yaml.safe_load((ROOT / "examples/cluster-ssh.yaml").read_text())
    config["provider"] |= {"head_ip": head.ip, "worker_ips": [worker.ip for worker in workers]}
    config |= {"auth": {"ssh_user": "root", "ssh_private_key": str(key)}, "setup_commands": []}
    (file := network.folder / "cluster.yaml").write_text(json.dumps(config))
    up = laptop.start(tools / "ray", "up", "--yes", "--no-config-cache", "--disable-usage-stats", file, cwd=ROOT)
    said = up.communicate(timeout=300)
    assert up.returncode == 0, said
    wait_until(lambda: all(map(_has_joined, workers)), "both workers", 300)

    laptop.start(tools / "ray", "dashboard", "--no-config-cache", file, cwd=ROOT, stdin=subprocess.PIPE)
    wait_until(lambda: "127.0.0.1:8265" in laptop.run("ss", "-ltn").stdout, "the tunnel")
    options = ("--jobs-url=http://127.0.0.1:8265", "--space=tree", "--strategy=random", "--candidates=4", "--cpus=1")
    done = laptop.search("submit", *options)
    print(*re.findall(r"^(?:Cluster|Fetched).*", done.stderr, re.MULTILINE), done.stdout, sep="\n")


def _server(network: Network, name: str, key: Path, tools: Path) -> Machine:
    machine = network.add(name)
    users = f"root:*:0:0::{network.home}:/bin/bash\nsshd:*:999:65534::/run/sshd:/bin/false\n"
    shell = SHELL.format(tools=tools, path=PATH, ip=machine.ip)
    for file, text in (("passwd", users), ("sshd_config", SERVER.format(key=key)), (".bashrc", shell)):
        (machine.disk / file).write_text(text)
    machine.run("mount", "--bind", machine.disk / "passwd", "/etc/passwd")
    machine.run("mount", "-t", "tmpfs", "-o", "mode=755", "none", "/run")
    machine.run("mkdir", "/run/sshd")
    machine.run(shutil.which("sshd", path=PATH) or sys.exit("This needs sshd."), "-f", network.home / "sshd_config")
    return machine


def _has_joined(worker: Machine) -> bool:
    return any(worker.disk.glob("ray/session_2*/sockets/raylet*"))
