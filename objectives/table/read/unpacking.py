"""From a file, compressed or not, to its text."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from objectives.table import limits
from objectives.wording import quoted
from spaces.errors import InputError

NAME_THE_ENCODING = "Name its encoding with --encoding, such as cp1252, cp1251, gbk or cp932, or save it as UTF-8."
GARBLED = 1.2
"""On charset_normalizer's scale of mess, Western text is rarely above this, and other scripts mostly are."""


def _open_zip(path: Path) -> IO[bytes]:
    with ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(files) != 1:
            raise InputError(f"{path} holds {len(files)} files. Unpack it and give the one with the table.")
        return archive.open(files[0])


OPENERS: dict[bytes, Callable[[Path], AbstractContextManager]] = {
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
    except (OSError, EOFError, RuntimeError, BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path} is cut short or damaged ({error}). Save or copy it again.") from error


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    with open_bytes(path) as stream:
        try:
            yield io.TextIOWrapper(stream, encoding)
        except UnicodeError as error:
            raise InputError(f"{path} is damaged or in another encoding ({error}). {NAME_THE_ENCODING}") from error


def survey(path: Path) -> tuple[int, bytes]:
    """Return a file's unpacked size and its first block that is not ASCII. One past the limit is refused unread."""
    remedy = "Use a sample of its rows, or Parquet."
    limits.check_limit(path.stat().st_size, limits.TEXT_BYTES, str(path), "bytes", remedy)
    size, sample = 0, b""
    with open_bytes(path) as stream:
        while block := stream.read(2**18):
            size += len(block)
            limits.check_limit(size, limits.TEXT_BYTES, f"{path}, unpacked,", "bytes", remedy)
            if not sample and not block.isascii():
                sample = block + stream.read(2**12)
    return size, sample


def named_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {quoted(name)}. {NAME_THE_ENCODING}") from None
    return codecs.lookup(name).name.replace("utf-8-sig", "utf-8").replace("utf-8", "utf_8_sig")


def likely_encoding(sample: bytes, code_page: str | None, path: Path) -> str:
    """Choose among Unicode, the `code_page` of a model's training file, and the Western ones."""
    if not sample:
        return "utf_8"
    from charset_normalizer import from_bytes
    from charset_normalizer.utils import iana_name

    names = ["utf_8", "utf_16", iana_name(code_page or "cp1252", strict=False), "cp1252", "latin_1"]
    # An even number of bytes that ends with a line holds whole characters in UTF-8 and UTF-16 alike.
    end = max(sample.rfind(b"\n"), sample.rfind(b"\r")) if len(sample) > 2**18 else -1
    found = from_bytes(sample[: end + end % 2] if end > 0 else sample, cp_isolation=names, threshold=100)
    mess = {name: match.chaos for match in found for name in match.could_be_from_charset}
    encoding = min(mess, key=names.index)
    if code_page is None and not encoding.startswith("utf") and mess[encoding] > GARBLED and b"\0" not in sample:
        raise InputError(f"{path} is not Unicode, and does not look like Western European text. {NAME_THE_ENCODING}")
    return encoding.replace("utf_8", "utf_8_sig")
