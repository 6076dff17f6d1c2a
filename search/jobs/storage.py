"""A place outside the cluster for jobs' runs: a shared path, or any URL that `pyarrow.fs` opens."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from search.errors import RunError
from search.jobs.order import archive_name
from spaces.errors import InputError

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

CHUNK_BYTES = 2**22


class Storage:
    def __init__(self, place: str) -> None:
        """Nothing is contacted yet: the machine that submits a job need not reach its storage."""
        scheme, is_url, rest = place.partition("://")
        if ":" in rest.partition("?")[0].rpartition("@")[0]:
            raise InputError("--storage takes no password, which would end up in logs. Use the machines' credentials.")
        if scheme.lower() in ("http", "https") or not (is_url or Path(place).is_absolute()):
            raise InputError("--storage takes an absolute path, or a URL such as s3://bucket/folder or gs://bucket.")
        self.place = place

    def check_writable(self, job: str) -> None:
        with self._errors("write to", InputError):
            files, path = self._locate(f"{job}.part")
            if files.type_name == "local":
                files.create_dir(path.rpartition("/")[0])
            files.open_output_stream(path).close()
            files.delete_file(path)

    def save(self, job: str, archive: Path) -> None:
        """The last copy stays whole until the new one is."""
        with self._errors("write to", RunError):
            files, draft = self._locate(f"{job}.part")
            with archive.open("rb") as source, files.open_output_stream(draft) as copy:
                shutil.copyfileobj(source, copy, CHUNK_BYTES)
            files.move(draft, f"{draft.rpartition('/')[0]}/{archive_name(job)}")

    def download(self, job: str, to: Path) -> bool:
        """Returns False if the job has no run there."""
        with self._errors("read", InputError):
            files, path = self._locate(archive_name(job))
            if not files.get_file_info(path).is_file:
                return False
            with files.open_input_stream(path) as source, to.open("wb") as copy:
                shutil.copyfileobj(source, copy, CHUNK_BYTES)
        return True

    def _locate(self, name: str) -> tuple["FileSystem", str]:
        from pyarrow.fs import FileSystem

        files, folder = FileSystem.from_uri(self.place)
        return files, f"{folder.rstrip('/')}/{name}"

    @contextmanager
    def _errors(self, verb: str, kind: type[Exception]) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, NotImplementedError) as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise kind(f"Cannot {verb} {self.place}: {cause}. Check --storage and the rights to it.") from None
