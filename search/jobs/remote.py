"""A job as its user sees it: sent, followed, fetched, stopped."""

import secrets
import shlex
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from search.backend.ray.joining import user_name
from search.errors import RunError
from search.jobs.api import STOP_SECONDS, JobsApi, Status, Unreachable
from search.jobs.fetching import check_out, default_folder, fetch, fetched_leaderboard, make_folder, promise_to
from search.jobs.order import BEGINS, COMMAND, OWNER_KEY, archive_name
from search.jobs.storage import Storage
from search.observer import Observer, Progress
from search.results.folder import MANIFEST, RunFolder, check_vacant, locked
from search.results.leaderboard import Leaderboard
from spaces.errors import InputError

POLL_SECONDS = 0.5
PATIENCE_SECONDS = 10
"""For a connection that has dropped."""
LEAST_COPY_SECONDS, COPY_FACTOR = 5, 20
"""The pause between copies, which take a twentieth of the time at most."""
ERROR = "Error: "


class RemoteRun:
    def __init__(self, api: JobsApi, job: str, out: Path | None, observer: Observer) -> None:
        self.api, self.job, self.observer = api, job, observer
        self.out = out or default_folder(job)
        self.lines_shown = 0

    @classmethod
    def submit(
        cls,
        api: JobsApi,
        given: Mapping[str, object],
        observer: Observer,
        resume: Path | None = None,
        trust: bool = False,
        storage: Storage | None = None,
    ) -> Self:
        """`given` are the options of `run` or, with a run to resume, of `resume`."""
        from search.jobs.upload import Upload
        from search.running.options import Options

        out = resume or Options.of(given).out
        job = f"search-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        remote = cls(api, job, Path(out) if out else None, observer)
        with ExitStack() as stack:
            upload = Upload(job, Path(stack.enter_context(tempfile.TemporaryDirectory())), observer, storage)
            if resume:
                run = stack.enter_context(RunFolder(resume))
                stack.enter_context(locked(resume))
                path = upload.for_resume(run, given, trust)
                promise_to(job, resume)
            else:
                check_vacant(remote.out)
                path = upload.for_run(given)
                make_folder(remote.out)
            observer.say(f"Job: {job}, on the cluster at {api.url}")
            for name, content in upload.large_parts():
                api.upload(name, content)
            api.submit(job, path, COMMAND, {OWNER_KEY: user_name()}, upload.parts)
        if storage:
            where = shlex.join(["--storage", storage.place, job])
            observer.say(f"If the cluster is gone, collect its results with: python -m search fetch {where}")
        return remote

    @property
    def how_to_go_on(self) -> list[str]:
        where = shlex.join(["--jobs-url", self.api.url, self.job, "--out", str(self.out)])
        return [
            f"Collect its results with: python -m search fetch {where} --wait",
            f"End it early with: python -m search stop {where}",
        ]

    def follow(self) -> Leaderboard:
        """Show its progress until it ends. What it stores is copied here meanwhile, in case the head is lost."""
        check_out(self.out, self.job)
        try:
            return self._collect(self._until_it_ends())
        except KeyboardInterrupt:
            for line in ("The job goes on.", *self.how_to_go_on):
                self.observer.say(line)
            raise
        except Unreachable as error:
            lines = [f"{error} The job goes on if the cluster does.", self.how_to_go_on[0]]
            if (self.out / MANIFEST).exists():
                lines.append(f"If the head is lost, go on from the copy here: python -m search resume {self.out}")
            raise RunError("\n".join(lines)) from None

    def fetch(self) -> Leaderboard:
        """What it has so far."""
        check_out(self.out, self.job)
        return self._collect(self.api.status(self.job))

    def stop(self) -> Leaderboard:
        """The job is stopped even if its results cannot come to this folder."""
        self.api.stop(self.job)
        deadline = time.monotonic() + STOP_SECONDS + PATIENCE_SECONDS
        while not self.api.status(self.job).ended and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        return self.fetch()

    def _until_it_ends(self) -> Status:
        heard = time.monotonic()
        copy_at = heard
        while True:
            try:
                status = self.api.status(self.job)
                self._show_progress()
                if status.ended:
                    return status
                if (heard := time.monotonic()) > copy_at:
                    self._copy(status)
                    copy_at = time.monotonic() + max(LEAST_COPY_SECONDS, COPY_FACTOR * (time.monotonic() - heard))
            except Unreachable:
                if time.monotonic() - heard > PATIENCE_SECONDS:
                    raise
            time.sleep(POLL_SECONDS)

    def _copy(self, status: Status) -> bool:
        def download(to: Path) -> bool:
            return status.node is not None and self.api.download(status.node, archive_name(self.job), to)

        return fetch(download, self.job, self.out)

    def _show_progress(self) -> None:
        lines = self._log()[0]
        for line in lines[self.lines_shown :]:
            if progress := Progress.from_log_line(line):
                self.observer.progress(progress)
            else:
                self.observer.say(line)
        self.lines_shown = max(self.lines_shown, len(lines))

    def _log(self) -> tuple[list[str], str]:
        """The command's whole lines, and apart from them its error. They name our folder in place of the head's."""
        folder, _, text = self.api.log(self.job).partition(BEGINS)[2].partition("\n")
        said, _, error = f"\n{text}".replace(folder or "\0", str(self.out)).partition(f"\n{ERROR}")
        lines = said.split("\n") if error else said.split("\n")[:-1]
        return list(filter(None, lines)), error.strip()

    def _collect(self, status: Status) -> Leaderboard:
        fetched = self._copy(status)
        board = fetched_leaderboard(self.out, status.state == "SUCCEEDED") if fetched else None
        if status.state == "FAILED":
            raise self._failure(status, fetched)
        if board is None:
            then = "It was stopped before it could." if status.ended else "Try again soon, or add --wait."
            raise RunError(f"Job {self.job} has stored nothing. {then}")
        if status.state == "STOPPED":
            self.observer.say(f"The job was stopped. Go on with: python -m search resume {self.out}")
        elif not status.ended:
            self.observer.say("The job is still running, and these are its results so far. Fetch again for more.")
        self.observer.say(f"Fetched to {self.out}")
        return board

    def _failure(self, status: Status, fetched: bool) -> Exception:
        if error := self._log()[1]:
            return (InputError if status.exit_code == 2 else RunError)(error)
        last_words = (status.message.strip() or "Ray gives no cause").splitlines()[-1].rstrip(".")
        code = "" if status.exit_code is None else f" with exit status {status.exit_code}"
        then = (
            f"What it had stored is here. Go on with: python -m search resume {self.out}"
            if fetched
            else "Check that `python` on the head is the one that runs Ray, and has this project's libraries."
        )
        return RunError(f"Job {self.job} failed{code}, after: {last_words}. {then}")
