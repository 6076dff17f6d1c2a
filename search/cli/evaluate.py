import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from objectives.wording import counted
from search.cli.shared import model_and_rows, model_arguments, reading_arguments
from search.console import Console
from search.text import figure, one_line


def arguments(parser: ArgumentParser) -> None:
    model_arguments(parser)
    parser.add_argument("data", metavar="DATA", type=Path, help="a table that includes the target column")
    parser.add_argument(
        "--weight", metavar="COL", help="the column of sample weights (default: the run's, if DATA has it)"
    )
    parser.add_argument("--format", choices=("table", "json"), default="table", help="default: table")
    reading_arguments(parser)


def main(arguments: Namespace) -> None:
    from search.models.predicting import evaluate_model

    model, rows = model_and_rows(arguments, labelled=True)
    found = evaluate_model(model, rows, arguments.trust or arguments.metric is not None, arguments.weight)
    for note in rows.notes + [f"Left out {counted(found['unlabelled'], 'row')} with no label."] * bool(
        found["unlabelled"]
    ):
        Console().say(note)
    if arguments.format == "json":
        print(json.dumps(found))
        return
    score = figure(found["score"]) or "not defined, as the rows are all of one class,"
    weighted = f", weighted by {found['weight']}" if "weight" in found else ""
    print(one_line(f"{found['metric']}: {score} on {counted(found['rows'], 'row')}{weighted}"))
    if found["cut"] is not None:
        print(f"At the decision threshold of {figure(found['cut'])}:")
    for name, value in found["metrics"].items():
        print(f"  {name:18} {figure(value)}")
    if counts := found.get("confusion"):
        print(
            "  true positives {tp:,.10g}, false negatives {fn:,.10g}, "
            "false positives {fp:,.10g}, true negatives {tn:,.10g}".format(**counts)
        )
