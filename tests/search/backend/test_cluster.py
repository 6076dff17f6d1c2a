"""One real cluster of several machines, started once. The last test destroys it."""

import json
import re
import shutil
import signal
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager
from typing import NamedTuple

import psutil
import pytest
from sklearn.datasets import load_breast_cancer

from tests.search.backend.machines import Cluster, Network, finish, wait_until, why_not

pytestmark = pytest.mark.xdist_group("cluster")

TABLE, TARGET, DROPPED = "a 'table' $(touch made).csv", 'is "it" $(touch made)', "-mean `radius`; touch made"
OF_TABLE = (f"--target={TARGET}", f"--drop={DROPPED}", "--folds=2")
BOOSTER, METRIC = "my $(booster).toml", "my metric.py:gap"
DEADLY = 13
GATED = """
import os, socket, time
from pathlib import Path
from sklearn.tree import DecisionTreeClassifier

class Gated(DecisionTreeClassifier):
    def fit(self, x, y, sample_weight=None):
        with open("{shared}/fits", "a") as log:
            print(socket.gethostname(), os.getpid(), self.min_samples_leaf, file=log)
        number = len(Path(log.name).read_text().splitlines())
        while any(number > int(gate.suffix[1:]) for gate in Path("{shared}").glob("hold.*")):
            time.sleep(0.05)
        time.sleep(0.5 * Path("{shared}/slow").exists())
        if self.min_samples_leaf == {deadly}:
            os.kill(os.getpid(), 9)
        return super().fit(x, y, sample_weight)
"""
SPACE = "from gated import Gated\nfrom spaces import Space\nSPACE = Space(Gated(), {{'min_samples_leaf': {}}})\n"
FILES = {
    BOOSTER: 'family = "xgboost"\n[params]\nn_estimators = [5, 20]\nmax_depth = [2, 3]\nsubsample = 0.8\n',
    METRIC.partition(":")[0]: "def gap(y, scores):\n    return scores[y == 1].mean() - scores[y == 0].mean()\n",
    "now.toml": 'family = "tree"\n[params]\nmax_depth = 2\n',
    "rough.py": SPACE.format([*range(1, 9), DEADLY]),
    "early.py": SPACE.format([*range(1000, 1400)]),
    "late.py": SPACE.format([*range(20, 220)]),
    "calm.py": SPACE.format([*range(1, 9)]),
}


class Fit(NamedTuple):
    host: str
    pid: int
    leaf: int


class Site:
    """A cluster, and a laptop that is not part of it."""

    def __init__(self, network):
        self.network, self.cluster, self.laptop = network, Cluster(network), network.add("laptop")
        self.head, self.workers = self.cluster.head, {}
        self.furnish(self.laptop)

    def furnish(self, machine, folder="work"):
        """Returns the user's folder, as the machine sees it."""
        (disk := machine.disk / folder).mkdir()
        table = load_breast_cancer(as_frame=True).frame.rename(columns={"target": TARGET, "mean radius": DROPPED})
        table.to_csv(disk / TABLE, index=False)
        for name, text in {**FILES, "gated.py": GATED.format(shared=self.network.folder, deadly=DEADLY)}.items():
            (disk / name).write_text(text)
        return self.network.home / folder

    def add_worker(self, name, **options):
        machine = self.cluster.add_worker(name, cpus=1, **options)
        self.workers[machine.host] = machine
        return machine

    def at_laptop(self, *args, **options):
        return self.laptop.start_search(*args, cwd=self.network.home / "work", **options)

    def job(self, command, *args, **options):
        return self.at_laptop(command, f"--jobs-url={self.cluster.jobs_url}", *args, **options)

    def folder(self, name):
        return self.laptop.disk / "work" / name

    def fits(self):
        return [
            Fit(host, int(pid), int(leaf)) for host, pid, leaf in map(str.split, self._log.read_text().splitlines())
        ]

    def trials(self):
        return sum(len(machine.named("ray::Trial")) for machine in self.workers.values())

    @contextmanager
    def holding(self, after):
        """Fits after this many do not end until the block does."""
        self._log.write_text("")
        (gate := self.network.folder / f"hold.{after}").touch()
        try:
            yield
        finally:
            gate.unlink()

    @property
    def _log(self):
        return self.network.folder / "fits"


def stored(run, query="SELECT id, status, score, content FROM records LEFT JOIN predictions USING (id) ORDER BY id"):
    with closing(sqlite3.connect(f"{(run / 'results.sqlite').as_uri()}?mode=ro", uri=True)) as store:
        return store.execute(query).fetchall()


def the_error(done):
    (error,) = [line for line in done.stderr.splitlines() if line.startswith("Error: ")]
    return error


@pytest.fixture(scope="module")
def headless():
    """The site, with what the commands said while its cluster had no workers."""
    if reason := why_not():
        pytest.skip(reason)
    with Network() as network:
        site = Site(network)
        run = ("run", "--space=tree", "--out=refused", f"--address={site.cluster.address}")
        started = {
            "no CPUs for a job": site.job("submit", "--space=tree", "--out=refused"),
            "wrong token": site.head.start_search(*run, env={"RAY_AUTH_TOKEN": "not-the-token"}),
            "no token": site.head.start_search(*run, env={"RAY_AUTH_TOKEN": None}),
            "wrong token for a job": site.job("submit", env={"RAY_AUTH_TOKEN": "not-the-token"}),
            "no token for a job": site.job("submit", env={"RAY_AUTH_TOKEN": None}),
            "not a node": site.at_laptop(*run),
            "wrong port": site.head.start_search(*run, f"--address={site.head.ip}:8265"),
            "unknown job": site.job("fetch", "search-0"),
        }
        yield site, {case: finish(process, status=2) for case, process in started.items()}


@pytest.fixture(scope="module")
def site(headless):
    site = headless[0]
    (older := site.network.folder / "older" / "lightgbm").mkdir(parents=True)
    (older / "__init__.py").write_text('__version__ = "0.1"')
    site.add_worker("first")
    site.odd_one = site.add_worker("second", env={"PYTHONPATH": str(older.parent)})
    site.cluster.wait()
    return site


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("no CPUs for a job", "has no CPUs"),
        ("wrong token", "RAY_AUTH_TOKEN"),
        ("no token", "RAY_AUTH_TOKEN"),
        ("wrong token for a job", "refused the token"),
        ("no token for a job", "asks for a token"),
        ("not a node", "submit --jobs-url"),
        ("wrong port", ":6379"),
        ("unknown job", "has no job search-0"),
    ],
)
def test_a_refusal_is_one_message_and_leaves_no_run(headless, case, words):
    site, said = headless
    assert words in the_error(said[case])
    assert "not-the-token" not in said[case].stderr
    assert not list(site.network.folder.glob("*/**/refused/*"))


def test_searches_share_the_cluster_and_a_killed_one_frees_its_part(site):
    def listed():
        return {one["name"]: one for one in json.loads(finish(site.job("jobs", "--format=json")).stdout)}

    def hosts_of_late():
        return {fit.host for fit in site.fits() if fit.leaf < 1000}

    search, slow = (TABLE, *OF_TABLE, "--fit-timeout=5m"), site.network.folder / "slow"
    slow.touch()
    with site.holding(after=0):
        command = ("run", *search, "--space=early.py", "--address=auto", "--out=early")
        early = site.head.start_search(*command, cwd=site.furnish(site.head, "shared"), env={"LOGNAME": "early-user"})
        wait_until(lambda: len(site.fits()) == 2, "both nodes")
        command = ("submit", *search, "--space=late.py", "--node-label=disk=!tape", "--out=late")
        late = site.job(*command, env={"LOGNAME": "late-user"})
        said = ""
        while "Waiting for another search to finish a fit" not in said:
            said += (line := late.stderr.readline())
            assert line, said
        job = re.search(r"Job: (\S+),", said)[1]
        wait_until(lambda: site.trials() == 3, "the later search's trial, which starts before it has a CPU")
        assert [listed()[job][key] for key in ("owner", "state", "cpus")] == ["late-user", "waiting", 0]
    released = time.monotonic()
    wait_until(lambda: sum(fit.leaf < 1000 for fit in site.fits()) > 4, "the later search's fits")
    since_release = time.monotonic() - released
    both = listed()
    assert [(both[name]["state"], both[name]["cpus"]) for name in ("early", job)] == [("running", 1)] * 2
    assert (both["early"]["owner"], len(hosts_of_late())) == ("early-user", 1)
    assert both["early"]["best"] is not None
    # A fit that had been cut short would have been begun a third time, over two folds.
    assert max(Counter(fit.leaf for fit in site.fits()).values()) == 2

    psutil.Process(early.pid).children()[0].kill()
    early.communicate()
    wait_until(lambda: len(hosts_of_late()) == 2, "the killed search's CPU")
    slow.unlink()
    local = site.at_laptop("run", *search, "--space=late.py", "--backend=inline", "--out=late-local")
    finish(late), finish(local)
    assert stored(site.folder("late")) == stored(site.folder("late-local"))
    [(first_result,)] = stored(site.folder("late"), "SELECT min(ended) FROM records")
    assert first_result < since_release, "The clock ran while the search waited."


def test_faults_and_a_new_node_leave_the_results_of_a_local_run(site):
    search = ("run", TABLE, *OF_TABLE, "--space=rough.py", f"--space={BOOSTER}", "--fit-timeout=5m", "--out=rough")
    calls = site.network.folder / "calls"
    tracer = ("strace", "-f", "--seccomp-bpf", "-e", "trace=connect", "-o", calls) if shutil.which("strace") else ()
    with site.holding(after=0):
        running = site.head.start_search(*search, "--address=auto", cwd=site.furnish(site.head, "own"), under=tracer)
        latest = wait_until(lambda: len(now := {fit.host: fit for fit in site.fits()}) == 2 and now, "both nodes")
        stranded = latest.pop(site.odd_one.host)
        (killed,) = latest.values()
        site.workers[killed.host].run("bash", "-c", f"kill -9 {killed.pid}")
        new = site.add_worker("third")
        wait_until(lambda: any(fit.host == killed.host and fit != killed for fit in site.fits()), "a new worker")
        wait_until(lambda: any(fit.host == new.host for fit in site.fits()), "work on the new node")
        site.workers.pop(stranded.host).power_off()
        before = len(site.fits())
    said = finish(running).stderr
    assert stranded.leaf in [fit.leaf for fit in site.fits()[before:]]
    assert f"Node {site.odd_one.ip} has stopped answering" in said
    assert said.index(f"node {site.odd_one.ip} differs from this one: lightgbm 0.1, not") < said.index("Folder:")
    if tracer:  # the driver looks up no name, and contacts only the cluster
        contacted = set(re.findall(r'htons\((\d+)\).*?"(?:::ffff:)?([\d.:a-f]+)"', calls.read_text()))
        assert ("6379", site.head.ip) in contacted
        assert all(port != "53" and ip.startswith(("10.77.0.", "127.0.0.1", "::1")) for port, ip in contacted), (
            contacted
        )

    finish(site.at_laptop(*search, "--backend=inline"))
    run = site.head.disk / "own" / "rough"
    assert stored(run) == stored(site.folder("rough"))
    assert stored(run, "SELECT params FROM records WHERE status = 'failed'") == [('{"min_samples_leaf": 13}',)]
    # A record that is stored twice takes a second row number.
    assert stored(run, "SELECT count(*), max(rowid) FROM records") == [(13, 13)]
    assert len({worker.split("/")[1] for (worker,) in stored(run, "SELECT worker FROM records") if worker}) == 2


def test_a_submitted_run_is_the_local_one(site):
    search = (TABLE, *OF_TABLE, f"--space={BOOSTER}", f"--metric={METRIC}", "--holdout=0.2", "--baseline=now.toml")
    sent, local = site.job("submit", *search, "--out=sent"), site.at_laptop("run", *search, "--out=local")
    sent, local = finish(sent), finish(local)
    assert "Ray Tune worker" in sent.stderr and "\\t" not in sent.stderr
    assert "Folder: sent\n" in sent.stderr
    assert stored(site.folder("sent")) == stored(site.folder("local"))
    names = [{path.name for path in site.folder(run).iterdir()} for run in ("sent", "local")]
    assert names[0] == names[1] | {"job.json"}
    options = [json.loads((site.folder(run) / "run.json").read_text())["options"] for run in ("sent", "local")]
    assert options[0] == options[1]
    predicted = [site.at_laptop("predict", run, TABLE) for run in ("sent", "local")]
    assert finish(predicted[0]).stdout == finish(predicted[1]).stdout

    assert not list(site.network.folder.rglob("made"))
    assert not [path for worker in site.workers.values() for path in worker.disk.rglob("*.csv")]
    written = [*site.folder("sent").rglob("*"), *site.head.disk.glob("ray/session_2*/logs/**/*")]
    assert not [path for path in written if path.is_file() and site.network.token.encode() in path.read_bytes()]


def test_a_job_outlives_its_user_and_its_results_outlive_the_head(site):
    site.furnish(site.head, "served")
    server = site.head.start(sys.executable, "-m", "http.server", "--bind=127.0.0.1", "--directory=served", "8000")
    url = "http://127.0.0.1:8000/a%20'table'%20$(touch%20made).csv"
    search = (*OF_TABLE, "--space=calm.py", "--fit-timeout=5m")
    run = site.folder("kept")

    storage = f"--storage={(site.network.folder / 'shared disk').as_uri()}"

    def fetched():
        return len(stored(run)) if (run / "run.json").exists() else 0

    with site.holding(after=4):
        job = finish(site.job("submit", f"{url}?key=hush", *search, "--no-wait", "--out=kept")).stdout.strip()
        following = site.job("fetch", job, "--wait", "--out=kept")
        wait_until(fetched, "a copy of the first results")
        psutil.Process(following.pid).children()[0].send_signal(signal.SIGINT)
        assert "The job goes on" in finish(following, status=130).stderr
        assert "still running" in finish(site.job("fetch", job, "--out=kept")).stderr
        assert "was stopped" in finish(site.job("stop", job, "--out=kept")).stderr
    at_stop = fetched()
    assert 0 < at_stop < 8
    assert "hush" not in (run / "run.json").read_text() + (run / "options.toml").read_text()
    assert url in (run / "run.json").read_text()

    with site.holding(after=4):
        resumed = site.job("submit", "--resume=kept", "--trust", "--fit-timeout=5m", storage)
        wait_until(lambda: fetched() > at_stop or resumed.poll(), "more results")
        archive = wait_until(lambda: list(site.network.folder.glob("shared disk/*.zip")), "a stored copy")[0]
        site.head.power_off()
        assert "resume kept" in finish(resumed, status=1).stderr
    server.communicate()
    finish(site.at_laptop("fetch", storage, archive.stem, "--out=rescued"))
    assert len(stored(site.folder("rescued"))) >= at_stop
    finish(site.at_laptop("resume", "kept", "--trust", "--data", TABLE))
    assert stored(run, "SELECT status, count(*), max(rowid) FROM records") == [("finished", 8, 8)]
