import shutil
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from objectives.wording import counted
from search.cli.shared import model_and_rows, model_arguments, reading_arguments
from search.console import Console
from search.files import replacing
from search.results.folder import MANIFEST, RunFolder
from search.running.options import parse_cut
from spaces.errors import InputError


def arguments(parser: ArgumentParser) -> None:
    model_arguments(parser)
    parser.add_argument("data", metavar="DATA", type=Path, help="the table of new rows")
    parser.add_argument("--keep", metavar="COL", action="append", help="copy this column to the output; repeatable")
    parser.add_argument("--cut", metavar="P", help="the decision threshold (default: the one saved with the model)")
    parser.add_argument("--interval", metavar="LEVEL", help="add a prediction interval, such as 90%%, to a regression")
    parser.add_argument(
        "--out", metavar="FILE.csv", type=Path, help="where to write the predictions (default: standard output)"
    )
    reading_arguments(parser)


def main(arguments: Namespace) -> None:
    from search.models.predicting import write_predictions

    if arguments.out:
        _check_out(arguments.out, arguments.data, arguments.run)
    model, rows = model_and_rows(arguments, keep=tuple(arguments.keep or ()))
    model = model.with_interval(arguments.interval)
    if arguments.cut is not None:
        if model.cut is None:
            raise InputError(f"--cut applies to two classes, and this is a {model.schema.task} model. Leave it out.")
        model = replace(model, cut=parse_cut(arguments.cut))
    if arguments.out:
        with replacing(arguments.out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            count = write_predictions(model, rows, file)
        Console().say(f"Wrote {counted(count, 'prediction')} to {arguments.out}")
    else:
        with tempfile.TemporaryFile(
            "w+", encoding="utf-8", newline=""
        ) as file:  # a bad row late in the table prints nothing
            write_predictions(model, rows, file)
            file.seek(0)
            shutil.copyfileobj(file, sys.stdout)
    for note in rows.notes:
        Console().say(note)


def _check_out(out: Path, data: Path, run: Path) -> None:
    if out.is_dir() or not out.absolute().parent.is_dir():
        raise InputError(f"Cannot write a file at {out}. Give --out a file name in a folder that exists.")
    inputs = [data, *run.glob("*.json"), *run.glob("results.sqlite*"), *run.glob("*/**/*")]
    if (run / MANIFEST).is_file():
        inputs += [Path(file) for name in ("data", "holdout") if (file := RunFolder(run).options.get(name))]
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is one of the inputs, and the predictions would replace it. Choose another --out.")
