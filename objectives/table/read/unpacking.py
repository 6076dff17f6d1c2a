"""From a file, compressed or not, to its text."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from objectives.table import limits
from spaces.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def _open_zip(path: Path) -> IO[bytes]:
    with ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(files) != 1:
            raise InputError(f"{path} holds {len(files)} files. Unpack it and give the one with the table.")
        return archive.open(files[0])


OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"PK\x03\x04": _open_zip,
    b"\x28\xb5\x2f\xfd": lambda path: pa.input_stream(path, compression="zstd"),
    b"": lambda path: path.open("rb"),
}


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    start = first_bytes(path)
    try:
        with next(opener for mark, opener in OPENERS.items() if start.startswith(mark))(path) as stream:
            yield stream
    except (OSError, EOFError, RuntimeError, BadZipFile, lzma.LZMAError, zlib.error, UnicodeError) as error:
        raise InputError(f"{path} is cut short or damaged ({error}). Save or copy it again.") from error


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, encoding)


def survey(path: Path) -> tuple[int, str]:
    """A file's unpacked size and its encoding. One past the limit is refused before any of it is held."""
    remedy = "Use a sample of its rows, or Parquet."
    limits.check_limit(path.stat().st_size, limits.TEXT_BYTES, str(path), "bytes", remedy)
    size, sample = 0, b""
    with open_bytes(path) as stream:
        while block := stream.read(2**18):
            size += len(block)
            limits.check_limit(size, limits.TEXT_BYTES, f"{path}, unpacked,", "bytes", remedy)
            if not sample and not block.isascii():
                sample = block + stream.read(2**12)
    return size, _encoding(sample) if sample else "utf_8"


def _encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    # An even number of bytes that ends with a line holds whole characters in UTF-8 and UTF-16 alike.
    end = max(sample.rfind(b"\n"), sample.rfind(b"\r")) if len(sample) > 2**18 else -1
    found = from_bytes(sample[: end + end % 2] if end > 0 else sample, cp_isolation=ENCODINGS, threshold=100)
    encoding = min((name for match in found for name in match.could_be_from_charset), key=ENCODINGS.index)
    return encoding.replace("utf_8", "utf_8_sig")
