"""Results that are kept as they end, one JSON object a line, so that none is measured twice."""

import json
from pathlib import Path


def saved_results(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def save_result(path: Path, result: dict) -> None:
    with path.open("a") as file:
        print(json.dumps(result), file=file)
