"""A table that is named by a URL."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TypeGuard, TypeVar
from urllib.parse import urlsplit

from objectives.table.limits import TEXT_BYTES, check_limit
from spaces.errors import InputError

SILENCE_SECONDS = 10

T = TypeVar("T")


def is_url(source: object) -> TypeGuard[str]:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def without_secrets(source: T) -> T | str:
    """A signed URL holds its key in the query or before the host. Neither belongs in a log or a run's folder."""
    if not is_url(source):
        return source
    scheme, _, rest = source.partition("://")
    host, slash, path = rest.partition("?")[0].partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


@contextmanager
def on_disk(source: object) -> Iterator[object]:
    """A URL becomes a temporary file. Any other source stays as it is."""
    if not is_url(source):
        yield source
        return
    with tempfile.TemporaryDirectory() as folder:
        yield _download(source, Path(folder))


def _download(url: str, folder: Path) -> Path:
    import requests

    shown = without_secrets(url)
    try:
        path = folder / (PurePosixPath(urlsplit(url).path).name.strip(".")[-100:] or "table")
        with requests.get(url, stream=True, timeout=SILENCE_SECONDS) as answer, path.open("wb") as file:
            answer.raise_for_status()
            promised = int(answer.headers.get("Content-Length", 0))
            for chunk in answer.iter_content(shutil.COPY_BUFSIZE):  # type: ignore[attr-defined]
                check_limit(max(promised, file.tell()), TEXT_BYTES, shown, "bytes", "Search a sample of its rows.")
                file.write(chunk)
    except InputError:
        raise
    except (requests.RequestException, ValueError) as error:
        refused = isinstance(error, requests.HTTPError)
        cause = f"its server answered {answer.status_code}" if refused else "its server did not send it whole"
        raise InputError(
            f"Cannot download {shown}: {cause}. Check the URL. A run keeps no URL's query or password, "
            "so give such a URL to `resume` again with --data."
        ) from None
    return path
