from argparse import ArgumentParser, Namespace

from search.cli.shared import METRICS, direction_argument, effort_arguments, given_options, reading_arguments
from search.running.options import STRATEGIES, Options


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="?", metavar="DATA", help="CSV, TSV, Parquet or xlsx (default: a breast-cancer table)"
    )
    parser.add_argument("--out", metavar="DIR", help="the run's folder (default: a new one under runs/)")
    parser.add_argument("--config", metavar="FILE.toml", help="options from a file, such as a run's options.toml")
    parser.add_argument(
        "--dry-run", action="store_true", help="check everything, say what would be done, and fit nothing"
    )

    table = parser.add_argument_group("the table (COL is a name or, with no header, a position from 0)")
    table.add_argument("--target", metavar="COL", help="what to predict")
    table.add_argument("--positive", metavar="LABEL", help="default: the rarer class")
    table.add_argument("--task", metavar="binary|multiclass|regression", help="default: from the target")
    table.add_argument("--weight", metavar="COL", help="each row counts this many times, in fits and in scores")
    table.add_argument("--drop", metavar="COL", action="append", help="leave it out; repeatable")
    table.add_argument("--categorical", metavar="COL", action="append", help="its numbers are categories; repeatable")
    table.add_argument("--numeric", metavar="COL", action="append", help="read it as numbers; repeatable")
    table.add_argument("--text", metavar="COL", action="append", help="learn from its words; repeatable")
    reading_arguments(table)

    search = parser.add_argument_group("the search")
    search.add_argument("--metric", metavar="NAME", help=METRICS)
    direction_argument(search)
    search.add_argument("--cut", metavar="P", help="call every row at this probability (default: learnt)")
    search.add_argument("--by", metavar="COL", action="append", help="also score each value of it; repeatable")
    search.add_argument("--space", metavar="NAME|FILE", action="append", help="see `spaces`; repeatable")
    search.add_argument(
        "--monotone", metavar="COL=up|down", action="append", help="the prediction only rises, or only falls, with it"
    )
    search.add_argument("--strategy", metavar="|".join(STRATEGIES), help="default: grid for lists alone, else auto")
    search.add_argument(
        "--baseline", metavar="SPACE", help="your present settings: one candidate, compared with the winner"
    )
    search.add_argument(
        "--from",
        dest="from_run",
        metavar="RUN",
        help="fit only what that run has not; on other data, try its best first",
    )

    folds = parser.add_argument_group("validation")
    folds.add_argument("--folds", metavar="N", help="default: 5")
    folds.add_argument("--repeats", metavar="N", help="default: 1")
    folds.add_argument("--seed", metavar="N", help="of the folds and every model (default: 0)")
    folds.add_argument(
        "--shuffle",
        action="store_const",
        const=True,
        help="plain shuffled folds (default: the split that the rows need)",
    )
    folds.add_argument("--group", metavar="COL", help="keep each group on one side of every split")
    folds.add_argument("--order-by", metavar="COL", help="train on the past and score the next block")
    folds.add_argument("--gap", metavar="30d|ROWS", help="with --order-by, leave this between training and scored rows")
    folds.add_argument("--fold-column", metavar="COL", help="take the folds from this column")
    folds.add_argument("--holdout", metavar="FRACTION|FILE", help="rows that influence nothing, scored once at the end")

    effort_arguments(parser)
    kept = parser.add_argument_group("what the folder keeps")
    kept.add_argument("--disk", metavar="MB", help="the budget for stored predictions (default: 1000)")
    kept.add_argument(
        "--no-rows", dest="sample_rows", action="store_const", const=False, help="keep no sample of the rows"
    )


def main(arguments: Namespace) -> None:
    from search.console import Console
    from search.running.commands import explain_run, start_run

    options, console = Options.of(given_options(arguments)), Console()
    if arguments.dry_run:
        explain_run(options, console)
        return
    outcome = start_run(options, console, started=arguments.started)
    console.conclude(outcome.leaderboard, outcome.interrupt)
