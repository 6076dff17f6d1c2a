"""The searches of a cluster, whether they were submitted or started on one of its nodes."""

import json
from contextlib import suppress
from typing import NamedTuple

from search.backend.messages import USER_KEY, standing_file
from search.jobs.api import JobsApi, Unreachable
from search.jobs.order import COMMAND, OWNER_KEY
from spaces.annotations import JsonObject

MOST_ENDED = 20
STATES = {"PENDING": "starting", "SUCCEEDED": "finished", "FAILED": "failed", "STOPPED": "stopped"}


class Listed(NamedTuple):
    name: str
    owner: str
    state: str
    cpus: int
    metric: str
    best: float | None


def list_searches(api: JobsApi) -> list[Listed]:
    """All that are under way, and then those that ended last. The newest come first."""
    ours = [job for job in api.jobs() if job.get("entrypoint") == COMMAND or USER_KEY in (job.get("metadata") or {})]
    ours.sort(key=lambda job: job.get("start_time") or 0, reverse=True)
    ended = [job for job in ours if job["status"] not in ("PENDING", "RUNNING")]
    return [_listed(api, job) for job in [job for job in ours if job not in ended] + ended[:MOST_ENDED]]


def _listed(api: JobsApi, job: JsonObject) -> Listed:
    standing, metadata, is_running = _standing(api, job), job.get("metadata") or {}, job["status"] == "RUNNING"
    if is_running:
        state = "running" if standing.get("has_worked") else "waiting" if standing else "starting"
    else:  # Ray knows the exit status only of what was submitted.
        state = STATES.get(job["status"], "ended") if job.get("submission_id") else "ended"
    return Listed(
        job.get("submission_id") or standing.get("name") or f"Ray job {job['job_id']}",
        metadata.get(OWNER_KEY) or metadata.get(USER_KEY, ""),
        state,
        standing.get("cpus", 0) if is_running else 0,
        standing.get("metric", ""),
        standing.get("best"),
    )


def _standing(api: JobsApi, job: JsonObject) -> JsonObject:
    """Empty if the search has not joined the cluster yet, or if its node has gone."""
    if driver := job.get("driver_info"):
        with suppress(Unreachable, ValueError):
            return json.loads(api.read_log(driver["node_ip_address"], standing_file(driver["id"])))
    return {}
