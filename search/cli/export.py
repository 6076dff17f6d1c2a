from argparse import ArgumentParser, Namespace
from pathlib import Path

from search.cli.shared import model_arguments, model_choice
from search.console import Console


def arguments(parser: ArgumentParser) -> None:
    model_arguments(parser)
    parser.add_argument(
        "--out", required=True, metavar="DIR", type=Path, help="a new folder, which `predict` takes as RUN"
    )


def main(arguments: Namespace) -> None:
    from search.models.choosing import export_model

    export_model(arguments.run, model_choice(arguments), arguments.out, Console().say)
    Console().say(f"Wrote {arguments.out}")
