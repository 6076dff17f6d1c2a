"""The Ray Jobs API over HTTP. Ray's own client hangs on a dead tunnel, having no time limits, and cannot download."""

import io
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import requests

from search.errors import RunError
from spaces.annotations import JsonObject
from spaces.errors import InputError

CONNECT_SECONDS, ANSWER_SECONDS, TRANSFER_SECONDS = 5, 8, 120
DOWNLOAD_SECONDS = 86_400
STOP_SECONDS = 120
"""What a stopped job gets to store its results before Ray kills it."""
TOKEN_REMEDY = "Put the cluster's token in RAY_AUTH_TOKEN or in ~/.ray/auth_token."


class Unreachable(RunError):
    """The cluster may well be running: it is the way there that has failed."""


class Status(NamedTuple):
    state: str
    message: str
    exit_code: int | None
    node: str | None
    """Where the job runs, once it has started."""

    @property
    def ended(self) -> bool:
        return self.state not in ("PENDING", "RUNNING")


class JobsApi:
    def __init__(self, url: str) -> None:
        """Checks that Ray answers there and takes our token."""
        self.url = _checked_url(url)
        self.session = requests.Session()
        self.session.trust_env = urlsplit(self.url).hostname not in ("localhost", "127.0.0.1", "::1")  # no proxy
        try:
            answer = self._request("GET", "/api/version", missing_ok=True, refusal_ok=True)
            if answer.status_code == 401:  # the token goes only to a server that asks for one
                self.session.auth = _Bearer(_token(self.url))
                answer = self._request("GET", "/api/version", missing_ok=True)
        except Unreachable as error:
            raise InputError(
                f"{error} Check that the cluster is up and that --jobs-url is its dashboard, "
                "usually http://127.0.0.1:8265 through a tunnel."
            ) from None
        if '"ray_version"' not in answer.text:
            raise InputError(
                f"What answers at {self.url} is not Ray's Jobs API. Give the dashboard's address, usually on port 8265."
            )

    def upload(self, package: str, content: bytes) -> None:
        self._request("PUT", f"/api/packages/gcs/{package}", TRANSFER_SECONDS, data=io.BytesIO(content))

    def submit(self, job: str, upload: Path, command: str, metadata: Mapping[str, str], parts: Sequence[str]) -> None:
        """`command` runs in a shell on the head, in a folder that holds what the zip file `upload` does."""
        self.upload(name := f"_ray_pkg_{job}.zip", upload.read_bytes())
        for part in parts:  # Ray deletes a package some minutes after it is asked for, even if the job never starts.
            self._request("GET", f"/api/packages/gcs/{part}")
        settings = {"RAY_JOB_STOP_WAIT_TIME_S": str(STOP_SECONDS), "RAY_JOB_STOP_SIGNAL": "SIGTERM"}
        environment = {"working_dir": f"gcs://{name}", "env_vars": settings}
        request = {"submission_id": job, "entrypoint": command, "runtime_env": environment, "metadata": metadata}
        self._request("POST", "/api/jobs/", TRANSFER_SECONDS, json=request)

    def jobs(self) -> list[JsonObject]:
        return self._request("GET", "/api/jobs/", TRANSFER_SECONDS).json()

    def read_log(self, node_ip: str, name: str) -> str:
        return self._request("GET", "/api/v0/logs/file", params={"node_ip": node_ip, "filename": name}).text

    def status(self, job: str) -> Status:
        found = self._of_job("GET", job)
        return Status(
            found["status"], found.get("message") or "", found.get("driver_exit_code"), found.get("driver_node_id")
        )

    def log(self, job: str) -> str:
        return self._of_job("GET", job, "/logs")["logs"]

    def stop(self, job: str) -> None:
        self._of_job("POST", job, "/stop")

    def download(self, node: str, name: str, to: Path) -> bool:
        """Copy a file from a node's log folder, which is the only one that Ray serves. False if it is not there."""
        listed = self._request("GET", "/api/v0/logs", params={"node_id": node, "glob": name})
        if name not in listed.text:
            return False
        query = {"node_id": node, "filename": name, "lines": -1, "timeout": DOWNLOAD_SECONDS}
        answer = self._request("GET", "/api/v0/logs/file", TRANSFER_SECONDS, params=query, stream=True)
        with answer, self._network_errors(), to.open("wb") as file:
            file.writelines(answer.iter_content(shutil.COPY_BUFSIZE))  # type: ignore[attr-defined]
        return True

    def _of_job(self, method: str, job: str, suffix: str = "") -> JsonObject:
        answer = self._request(method, f"/api/jobs/{quote(job, safe='')}{suffix}", missing_ok=True)
        if answer.status_code == 404:
            raise InputError(
                f"The cluster at {self.url} has no job {job}. Check the name that `submit` printed. "
                "A head that is restarted forgets its jobs."
            )
        return answer.json()

    def _request(
        self,
        method: str,
        path: str,
        patience: float | None = None,
        missing_ok: bool = False,
        refusal_ok: bool = False,
        **details: Any,
    ) -> requests.Response:
        # Sending counts as connecting, so an upload needs the longer limit for both.
        limits = (patience if "data" in details else CONNECT_SECONDS, patience or ANSWER_SECONDS)
        with self._network_errors():
            answer = self.session.request(method, self.url + path, timeout=limits, allow_redirects=False, **details)
        code = answer.status_code
        if code in (401, 403) and not refusal_ok:
            raise InputError(f"The cluster at {self.url} refused the token. {TOKEN_REMEDY}")
        if code == 413 or (code == 500 and "HTTPRequestEntityTooLarge" in answer.text):
            raise InputError(f"The upload is too large for {self.url}. Name the table by a path or URL that it reads.")
        if code >= 400 and code not in (401, 403) and not (code == 404 and missing_ok):
            cause = (answer.text.strip() or answer.reason).splitlines()[-1][:200]
            raise Unreachable(f"{self.url} answered with error {code}: {cause.rstrip('.')}.")
        return answer

    @contextmanager
    def _network_errors(self) -> Iterator[None]:
        try:
            yield
        except requests.exceptions.SSLError:
            raise Unreachable(f"There is no secure connection to {self.url}: its certificate or TLS failed.") from None
        except requests.RequestException:
            raise Unreachable(f"Nothing answers at {self.url}.") from None


class _Bearer(requests.auth.AuthBase):
    def __init__(self, token: str) -> None:
        self.token = token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        is_plain = parts.hostname and parts.port != 0 and not (parts.query or "@" in parts.netloc)
    except ValueError:
        is_plain = False
    if not is_plain or parts.scheme not in ("http", "https"):
        # The URL is not repeated: what is wrong with it may be a password.
        raise InputError("--jobs-url takes http://HOST:PORT or https://HOST:PORT, with no password or query in it.")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"


def _token(url: str) -> str:
    """From where Ray's own tools take it."""
    token = os.environ.get("RAY_AUTH_TOKEN", "").strip()
    path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or "~/.ray/auth_token").expanduser()
    if not token and path.is_file():
        token = path.read_text(errors="replace").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(f"The cluster at {url} asks for a token, and there is no usable one here. {TOKEN_REMEDY}")
    return token
