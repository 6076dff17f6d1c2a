"""Bringing a job's run into a folder of the user's, without ever replacing results that are only there."""

import json
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from search.files import replacing, write_whole
from search.jobs.archive import PARTS, unpack
from search.jobs.storage import Storage
from search.observer import Observer
from search.results.folder import LEADERBOARD, MANIFEST, REPORT, STORE, RunFolder, check_vacant, locked
from search.results.formats import as_csv
from search.results.leaderboard import Leaderboard, leaderboard
from spaces.errors import InputError

RECEIPT = "job.json"
"""Names the job whose results may replace the folder's, for as long as these are unchanged."""


def check_out(out: Path, job: str) -> None:
    with suppress(OSError, ValueError):
        if (out / MANIFEST).exists() and json.loads((out / RECEIPT).read_text()) == _receipt(out, job):
            return
    if (out / MANIFEST).exists():
        raise InputError(f"{out} holds results that job {job} does not have. Fetch it to another --out.")
    check_vacant(out)


def promise_to(job: str, out: Path) -> None:
    write_whole(out / RECEIPT, json.dumps(_receipt(out, job)))


def default_folder(job: str) -> Path:
    return Path("runs", Path(job).name)


def fetch_stored(storage: Storage, job: str, out: Path | None, observer: Observer) -> Leaderboard:
    out = out or default_folder(job)
    if not fetch(lambda to: storage.download(job, to), job, out):
        raise InputError(f"{storage.place} holds no run of job {job}. Check the name that `submit` printed.")
    observer.say(f"Fetched to {out}")
    if not (has_ended := (out / REPORT).exists()):
        observer.say(f"The job had not finished. If it is lost, go on with: python -m search resume {out}")
    return fetched_leaderboard(out, has_ended)


def fetch(download: Callable[[Path], bool], job: str, out: Path) -> bool:
    """False if the job has stored nothing so far."""
    make_folder(out)
    with tempfile.TemporaryDirectory(prefix=".fetch-", dir=out) as scratch:
        check_out(out, job)
        archive, run = Path(scratch, "run.zip"), Path(scratch, "run")
        if not download(archive):
            return False
        unpack(archive, run)
        promise_to(job, run)
        with locked(out):
            check_out(out, job)  # another command may have written there during the download
            _move_in(run, out)
    return True


def fetched_leaderboard(out: Path, ended_well: bool) -> Leaderboard:
    with RunFolder(out) as run:
        board = leaderboard([run])
    if not ended_well:  # the job has written none, or an older one
        write_whole(out / LEADERBOARD, as_csv(board, None))
    return board


def make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {out}: {error.strerror}. Choose another --out.") from None


def _receipt(run: Path, job: str) -> dict:
    with RunFolder(run) as folder:
        return {"job": job, "records": folder.store.version()}


def _move_in(run: Path, out: Path) -> None:
    for journal in out.glob(f"{STORE}-*"):  # SQLite would apply the old store's journal to the new one
        journal.unlink()
    for part in (RECEIPT, *PARTS):
        if (run / part).exists():
            with replacing(out / part) as draft:
                (run / part).rename(draft)
