from argparse import ArgumentParser, Namespace
from pathlib import Path

from search.cli.console import Console
from search.cli.shared import model_arguments, model_choice


def arguments(parser: ArgumentParser) -> None:
    model_arguments(parser)
    parser.add_argument(
        "--out", required=True, metavar="DIR", type=Path, help="a new folder, which `predict` takes as RUN"
    )


def main(arguments: Namespace) -> None:
    from search.models import export_model

    export_model(arguments.run, model_choice(arguments), arguments.out)
    Console().say(f"Wrote {arguments.out}")
