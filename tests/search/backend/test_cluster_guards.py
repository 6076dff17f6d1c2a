"""What needs no cluster: refusals, fetched archives, tables by URL, and how many CPUs a search asks for."""

import io
import json
import random
import shutil
import socket
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from search.backend.messages import Share, Want
from search.backend.pool import Pool
from search.backend.ray import demand
from search.backend.worker import Hello, Worker
from search.errors import RunError
from search.jobs import api, upload
from search.jobs.archive import pack
from search.jobs.remote import RemoteRun
from search.jobs.storage import Storage
from search.observer import Observer
from search.running.urls import on_disk, without_secrets
from spaces.errors import InputError

RAY = {"/api/version": b'{"ray_version": "2.61.0"}'}


@contextmanager
def serving(pages, missing_bytes=0):
    """Gives its URL and the requests that it has had."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self)
            content = pages.get(self.path.partition("?")[0])
            self.send_response(404 if content is None else 200)
            self.send_header("Content-Length", len(content or b"") + missing_bytes)
            self.end_headers()
            self.wfile.write(content or b"")

        do_PUT = do_POST = do_GET

        def log_message(self, *details):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def fetch(archive, out):
    pages = RAY | {
        "/api/jobs/job": json.dumps({"status": "STOPPED", "driver_node_id": "head"}).encode(),
        "/api/v0/logs": b'["job.zip"]',
        "/api/v0/logs/file": archive,
    }
    with serving(pages) as (url, _):
        return RemoteRun(api.JobsApi(url), "job", out, Observer()).fetch()


@pytest.fixture
def held_port():
    """Ours, so that nothing else can be listening on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


@pytest.fixture(scope="module")
def archive(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    cli("run", "--space=tree", "--strategy=random", "--candidates=2", "--backend=inline", "--out", folder / "run")
    pack(folder / "run", folder / "job.zip", {}, finished=True)
    return (folder / "job.zip").read_bytes()


@pytest.mark.parametrize("command", ["run --address=", "submit --jobs-url=http://", "fetch job --jobs-url="])
def test_a_closed_port_is_refused(cli, held_port, tmp_path, command):
    address = f"127.0.0.1:{held_port.getsockname()[1]}"
    said = cli(*f"{command}{address}".split(), "--out", tmp_path / "run", status=2).stderr
    assert said.startswith("Error: Nothing answers at") and address in said and said.count("\n") == 1
    assert not (tmp_path / "run").exists()


def test_a_tunnel_that_takes_connections_and_says_nothing_is_refused(held_port, monkeypatch):
    held_port.listen()
    monkeypatch.setattr(api, "ANSWER_SECONDS", 0.1)
    with pytest.raises(InputError, match="Nothing answers"):
        api.JobsApi(f"127.0.0.1:{held_port.getsockname()[1]}")


def test_another_server_is_refused_and_never_sees_the_token(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "hush")
    with serving({"/api/version": b"<html>"}) as (url, requests), pytest.raises(InputError, match="not Ray's Jobs API"):
        api.JobsApi(url)
    assert [request.headers.get("Authorization") for request in requests] == [None]


@pytest.mark.parametrize("url", ["http://me:hush@127.0.0.1:1", "ray://127.0.0.1:1", "127.0.0.1:hush", "http://"])
def test_an_unusable_jobs_url_is_not_repeated(url):
    with pytest.raises(InputError, match="--jobs-url takes") as refusal:
        api.JobsApi(url)
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "words"), [({}, r"too large to send.*by a URL"), ({"data": "misspelt.csv"}, "There is no file")]
)
def test_a_table_that_cannot_be_sent_is_refused_before_any_upload(tmp_path, monkeypatch, given, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(upload, "MOST_BYTES", 2**20)
    (tmp_path / "big.csv").write_bytes(random.Random(0).randbytes(3 * 2**20))
    with serving(RAY) as (url, requests), pytest.raises(InputError, match=words):
        RemoteRun.submit(api.JobsApi(url), {"data": "big.csv", "target": "y", "out": "run"} | given, Observer())
    assert [request.command for request in requests] == ["GET"]
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["../escaped", "model/../../escaped", "{folder}/escaped", ".bashrc", "job.json"])
def test_an_archive_writes_only_a_runs_files_and_only_in_its_folder(archive, tmp_path, name):
    with zipfile.ZipFile(content := io.BytesIO(archive), "a") as packed:
        packed.writestr(name.format(folder=tmp_path), "text")
    with pytest.raises(RunError, match="which no run does"):
        fetch(content.getvalue(), tmp_path / "out")
    assert list(tmp_path.rglob("*")) == [tmp_path / "out"]


def test_a_broken_download_leaves_the_last_copy(archive, tmp_path):
    fetch(archive, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(RunError, match="damaged"):
        fetch(archive[: len(archive) // 2], tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_fetching_again_replaces_a_copy_but_not_newer_results(archive, cli, tmp_path):
    fetch(archive, tmp_path)
    shutil.rmtree(tmp_path / "model")
    assert len(fetch(archive, tmp_path).candidates) == 2
    assert (tmp_path / "model").is_dir()
    cli("resume", tmp_path, "--candidates=3", "--backend=inline")
    with pytest.raises(InputError, match="holds results that job job does not have"):
        fetch(archive, tmp_path)


def test_a_table_is_downloaded_whole_or_refused():
    pages = {"/table.csv": b"x,y\n1,2\n"}
    with serving(pages) as (url, _):
        with on_disk(f"{url}/table.csv?key=hush") as path:
            assert (path.name, path.read_bytes()) == ("table.csv", pages["/table.csv"])
        with (
            pytest.raises(InputError, match=f"{url}/other.csv: its server answered 404"),
            on_disk(f"{url}/other.csv?a"),
        ):
            pass
    with (
        serving(pages, missing_bytes=5) as (url, _),
        pytest.raises(InputError, match="whole"),
        on_disk(f"{url}/table.csv"),
    ):
        pass
    assert without_secrets("https://me:hush@example.com/a@b.csv?key=hush") == "https://example.com/a@b.csv"


class Held:
    """Eight workers of a cluster, and a clock."""

    cpus, share = 2, None

    def __init__(self, monkeypatch):
        self.workers = [Worker(None, True, Hello("ray", None), tasks=["task"]) for _ in range(8)]
        self.now, self.want = 0.0, Want()
        monkeypatch.setattr(demand, "time", SimpleNamespace(monotonic=lambda: self.now))

    def tell_ray(self, want):
        self.want = want

    def abandon(self, worker, cause):
        assert not worker.tasks
        self.workers.remove(worker)


@pytest.mark.parametrize(("seconds_left", "least"), [(None, 1), (100, 1), (130, 16), (36_000, 32)])
def test_a_search_asks_for_the_workers_that_would_be_worth_starting(monkeypatch, seconds_left, least):
    demand.Demand(pool := Held(monkeypatch)).update(seconds_left)
    assert pool.want == Want(least)


def test_a_search_lets_go_of_what_it_does_not_use(monkeypatch):
    asking = demand.Demand(pool := Held(monkeypatch))
    asking.update(3600)
    for worker in pool.workers[3:]:
        worker.tasks.clear()
    for pool.now, want, held in [(2, Want(), 8), (20, Want(1, 3), 3), (21, Want(12, 3), 3), (40, Want(12, 6), 3)]:
        asking.update(3600)
        assert (pool.want, len(pool.workers)) == (want, held)
    for worker in pool.workers:
        worker.tasks.clear()
    asking.end()
    assert (pool.want.most, len(pool.workers)) == (2, 2)
    pool.now = 100
    asking.update(10)
    assert (pool.want.most, len(pool.workers), pool.local) == (None, 2, False)


def test_idle_workers_go_sooner_if_another_search_wants_them(monkeypatch):
    asking = demand.Demand(pool := Held(monkeypatch))
    pool.share = Share({}, is_contested=True)
    for worker in pool.workers:
        worker.tasks.clear()
    for pool.now in (0, 4):
        asking.update(3600)
    assert (pool.want.most, len(pool.workers)) == (1, 1)


def test_a_worker_beyond_the_share_is_given_up_only_between_tasks():
    with Pool(abs, cpus=1, local=False) as pool:
        first, second, other = pool.workers = [
            Worker(io.BytesIO(), True, Hello("ray", None, node), tasks=["task"]) for node in "aab"
        ]
        pool.share = Share({"a": 1, "b": 1}, is_contested=True)
        assert (pool.usable(), len(pool.workers)) == ([other], 3)
        second.tasks.clear()
        assert pool.usable() == pool.workers == [first, other]


def test_a_large_table_travels_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(upload, "LARGE_BYTES", 1000)
    monkeypatch.setattr(upload, "PART_BYTES", 1000)
    draw = random.Random(0).random
    (table := tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{draw()},{row % 2}\n" for row in range(500)))
    sent = upload.Upload("job", tmp_path, Observer())
    with zipfile.ZipFile(sent.for_run({"data": table, "target": "y", "space": "tree"})) as small:
        assert "files/data/t.csv" not in small.namelist()
        names = json.loads(small.read("order.json"))["parts"]
    parts = dict(sent.large_parts())
    assert len(names) > 1 and max(map(len, parts.values())) == 1000
    with zipfile.ZipFile(io.BytesIO(b"".join(parts[name] for name in names))) as large:
        assert large.read("files/data/t.csv") == table.read_bytes()


@pytest.mark.parametrize("place", ["runs", "s3://key:hush@bucket/runs", "https://127.0.0.1/runs"])
def test_unusable_storage_is_refused_and_not_repeated(place):
    with pytest.raises(InputError, match="--storage takes") as refusal:
        Storage(place)
    assert "hush" not in str(refusal.value)


def test_storage_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write to"):
        Storage(str(tmp_path / "file" / "runs")).check_writable("job")
