"""What a job is told to do. It travels as a file, so no word of the user's passes through a shell."""

from typing import NamedTuple

from spaces.annotations import JsonObject

ORDER, CONFIG, EARLIER_RUN = "order.json", "order.toml", "earlier-run.zip"
COMMAND = "exec python -m search.jobs.entry"
OWNER_KEY = "owner"
BEGINS = "The job has started. Its run is made in "
"""In the job's log, what comes before this line is Ray's and what follows is for the user."""


class Order(NamedTuple):
    job: str
    arguments: list[str]
    """For `run`, or for `resume` after the run's folder."""
    own_names: JsonObject
    """The options that name files, as they are on the user's machine."""
    libraries: dict[str, str]
    """Their versions on the user's machine."""
    parts: list[str]
    """The packages that together are a zip file of whatever was too large for the job's folder."""
    storage: str | None


def archive_name(job: str) -> str:
    return f"{job}.zip"
