"""What the examples share: the command line, called from Python."""

import atexit
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import tomli_w

sys.path.append(str(Path(__file__).parents[1]))  # so that a checkout works without being installed
SCRATCH = Path(tempfile.mkdtemp(prefix="example-"))
atexit.register(shutil.rmtree, SCRATCH)


def data_file(description: str) -> str:
    if len(sys.argv) != 2:
        sys.exit(f"Usage: python {sys.argv[0]} FILE, where FILE is {description}.")
    return sys.argv[1]


def space(family: str, prepare: dict[str, Any] | None = None, **params: Any) -> str:
    """The option for a space of these values."""
    path = Path(tempfile.mkdtemp(dir=SCRATCH), f"{family}.toml")
    path.write_text(tomli_w.dumps({"family": family, "params": params, "prepare": prepare or {}}))
    return f"--space={path}"


def search(*arguments: Any) -> str:
    command = [sys.executable, "-m", "search", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def run(*arguments: Any) -> Path:
    folder = Path(tempfile.mkdtemp(dir=SCRATCH), "run")
    search("run", *arguments, "--out", folder)
    return folder


def leaderboard(folder: Path, *arguments: str) -> dict[str, Any]:
    return json.loads(search("leaderboard", folder, *arguments, "--format", "json"))


def importances(folder: Path, candidate: str) -> list[tuple[str, float]]:
    """A candidate's own importances or coefficients by column, the largest first."""
    from search.models.choosing import ModelChoice, open_model

    model = open_model(folder, ModelChoice(candidate))
    [member] = model.members
    columns = [model.schema.features[source].name for source in member.preparation.sources]
    return sorted(zip(columns, member.predictor.importances(), strict=True), key=lambda pair: -abs(pair[1]))
