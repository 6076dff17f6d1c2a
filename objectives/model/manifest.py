"""The JSON file, with its format version, that heads a run's or a model's folder."""

import json
from pathlib import Path

from spaces.annotations import JsonObject
from spaces.errors import InputError


def read_manifest(path: Path, supported: int) -> JsonObject:
    try:
        manifest = json.loads(path.read_bytes())
        newer = manifest["format"] > supported
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise damaged(path, error) from None
    if newer:
        raise InputError(f"{path.parent} has format {manifest['format']}, from a newer release. Upgrade to open it.")
    return manifest


def damaged(path: Path, error: object) -> InputError:
    return InputError(f"{path} is damaged or unreadable ({error}). Copy it again from where it was made.")
