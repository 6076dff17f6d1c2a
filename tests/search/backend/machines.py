"""Several machines on this one, for real Ray clusters.

Each has its own network stack, processes, host name and home folder. They share a bridge that leads nowhere else.
"""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[3]
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin", "/sbin"])
NAMESPACES = ("--net", "--pid", "--mount", "--uts")
MOST_MACHINES = 20

# Stock Ray finds its own address by routing towards a public one.
RAY = """
import os
from ray._private import services
from ray.scripts.scripts import main
services.node_ip_address_from_perspective = lambda address=None: os.environ["MACHINE_IP"]
main()
"""


def why_not():
    """None if machines can be made here."""
    if missing := [tool for tool in ("unshare", "nsenter", "ip") if not shutil.which(tool, path=PATH)]:
        return f"several machines need Linux with {' and '.join(missing)}"
    trial = ["unshare", *NAMESPACES, "--fork", "--mount-proc", "ip", "link", "add", "switch", "type", "bridge"]
    if subprocess.run(trial, env={"PATH": PATH}, capture_output=True).returncode:
        return "several machines need the right to make namespaces, which root has"
    return None


def wait_until(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


class Machine:
    def __init__(self, network, name, ip):
        self.network, self.name, self.ip = network, name, ip
        self.host = f"host{ip.rpartition('.')[2]}"
        self.disk = network.folder / name
        """Its home, as seen from outside. Inside, every machine has its own at `network.home`."""
        self.disk.mkdir()
        # With this file, Ray's dashboard does not ask cloud metadata addresses what it runs on.
        (self.disk / "ray_bootstrap_config.yaml").write_text("{}")
        # The first process ends with its input, and the rest with it: nothing outlives whoever made the machine.
        self.holder = subprocess.Popen(
            ["unshare", *NAMESPACES, "--fork", "--kill-child", "--mount-proc", "bash", "-c", "echo; cat; true"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.holder.stdout.readline()
        self.pid = psutil.Process(self.holder.pid).children()[0].pid
        self.run("mount", "--bind", self.disk, network.home, cwd="/")
        self.run("mount", "--bind", network.folder / "hosts", "/etc/hosts")
        self.run("hostname", self.host)
        self.run("ip", "link", "set", "lo", "up")

    def start(self, *argv, env=None, cwd=None, **options):
        home = str(self.network.home)
        own = {
            **dict.fromkeys(("HOME", "TMPDIR", "RAY_TMPDIR"), home),
            "PATH": PATH,
            "MACHINE_IP": self.ip,
            "RAY_AUTH_TOKEN": self.network.token,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            # Ray gives its workers the lowest priority, at which they would starve beside another test.
            "RAY_worker_niceness": "0",
        }
        return subprocess.Popen(
            ["nsenter", f"--target={self.pid}", *NAMESPACES, "env", "-C", cwd or home, *map(str, argv)],
            env={name: value for name, value in (own | (env or {})).items() if value is not None},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
        )

    def run(self, *argv, status=0, **options):
        return finish(self.start(*argv, **options), status)

    def start_search(self, *args, env=None, under=(), **options):
        return self.start(
            *under, sys.executable, "-m", "search", *args, env={"PYTHONPATH": str(ROOT), **(env or {})}, **options
        )

    def search(self, *args, status=0, **options):
        return finish(self.start_search(*args, **options), status)

    def start_ray(self, *args, cpus, env=None):
        """Returns at once, with the process that ends when the node is up."""
        common = [f"--node-ip-address={self.ip}", f"--num-cpus={cpus}", "--num-gpus=0", '--resources={"TPU": 0}']
        common += ["--object-store-memory=200000000", "--disable-usage-stats"]
        with (self.disk / "ray.log").open("w") as log:
            return self.start(sys.executable, "-c", RAY, "start", *common, *args, env=env, stdout=log, stderr=log)

    def processes(self):
        return psutil.Process(self.pid).children(recursive=True)

    def named(self, prefix):
        """Its live processes whose names begin so."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                if process.name().startswith(prefix) and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def power_off(self):
        """The cable goes first, so that the others hear nothing more, not even a closed connection."""
        if self.holder.poll() is None:
            if self is not self.network.switch:
                self.run("ip", "link", "set", "eth0", "down")
            self.holder.communicate()


class Network:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(dir="/tmp"))  # short, for Ray's socket paths
        self.home, self.token = self.folder / "h", secrets.token_hex(32)
        self.home.mkdir()
        hosts = "".join(f"10.77.0.{number} host{number}\n" for number in range(1, MOST_MACHINES))
        (self.folder / "hosts").write_text("127.0.0.1 localhost\n" + hosts)
        self.switch = Machine(self, "switch", "10.77.0.1")
        self.switch.run("ip", "link", "add", "switch", "up", "type", "bridge")
        self.machines = [self.switch]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for machine in reversed(self.machines):
            machine.power_off()
        shutil.rmtree(self.folder, ignore_errors=True)

    def add(self, name):
        machine = Machine(self, name, f"10.77.0.{len(self.machines) + 1}")
        self.machines.append(machine)
        ends = (name, "netns", self.switch.pid, "type", "veth", "peer", "name", "eth0", "netns", machine.pid)
        subprocess.run(["unshare", "--net", "ip", "link", "add", *map(str, ends)], env={"PATH": PATH}, check=True)
        self.switch.run("ip", "link", "set", name, "master", "switch", "up")
        machine.run("ip", "address", "add", f"{machine.ip}/24", "dev", "eth0")
        machine.run("ip", "link", "set", "eth0", "up")
        return machine


class Cluster:
    """A head with no CPUs, and with Ray's default health checks, which take a minute to miss a node."""

    def __init__(self, network, *head_args, env=None):
        self.network, self.head = network, network.add("top")
        self.address, self.jobs_url = f"{self.head.ip}:6379", f"http://{self.head.ip}:8265"
        self.starting = {}
        self._start(self.head, "--head", f"--dashboard-host={self.head.ip}", *head_args, cpus=0, env=env)
        self.wait()

    def add_worker(self, name, cpus, env=None, has_project=False, options=()):
        """By default it has the libraries but not this project. Returns at once."""
        machine = self.network.add(name)
        for package in () if has_project else ("search", "spaces", "objectives"):
            machine.run("mount", "-t", "tmpfs", "none", ROOT / package)
        self._start(machine, f"--address={self.address}", *options, cpus=cpus, env=env)
        return machine

    def wait(self):
        while self.starting:
            machine, process = self.starting.popitem()
            assert process.wait(120) == 0, (machine.disk / "ray.log").read_text()

    def _start(self, machine, *args, **options):
        self.starting[machine] = machine.start_ray(*args, **options)


def finish(process, status=0, seconds=200):
    with process:
        try:
            out, err = process.communicate(timeout=seconds)
        finally:
            process.kill()
    assert process.returncode == status, err
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(process.args, status, out, err)
