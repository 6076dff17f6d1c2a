from argparse import ArgumentParser, Namespace

from search.cli.shared import METRICS, direction_argument, effort_arguments, given_options, reading_arguments
from search.running.options import STRATEGIES, Options


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="?",
        metavar="DATA",
        help="a CSV, TSV, Parquet or xlsx file (default: scikit-learn's breast-cancer table)",
    )
    parser.add_argument("--out", metavar="DIR", help="the run's folder (default: a new one under runs/)")
    parser.add_argument("--config", metavar="FILE.toml", help="options from a file, such as a run's options.toml")
    parser.add_argument(
        "--dry-run", action="store_true", help="check everything, say what would be done, and fit nothing"
    )

    table = parser.add_argument_group("the table (COL is a name or, with no header, a position from 0)")
    table.add_argument("--target", metavar="COL", help="the column to predict (y)")
    table.add_argument(
        "--positive", metavar="LABEL", help="the positive class, like pos_label (default: the rarer one)"
    )
    table.add_argument(
        "--task", metavar="binary|multiclass|regression", help="the kind of problem (default: detected from the target)"
    )
    table.add_argument("--weight", metavar="COL", help="the column of sample weights, used in fits and in scores")
    table.add_argument("--drop", metavar="COL", action="append", help="do not use this column as a feature; repeatable")
    table.add_argument(
        "--categorical", metavar="COL", action="append", help="treat this column as categories; repeatable"
    )
    table.add_argument("--numeric", metavar="COL", action="append", help="read this column as numbers; repeatable")
    table.add_argument("--text", metavar="COL", action="append", help="treat this column as free text; repeatable")
    reading_arguments(table)

    search = parser.add_argument_group("the search")
    search.add_argument("--metric", metavar="NAME", help=METRICS)
    direction_argument(search)
    search.add_argument("--cut", metavar="P", help="a fixed decision threshold, such as 0.5 (default: tuned)")
    search.add_argument(
        "--by", metavar="COL", action="append", help="also report the score for each value of this column; repeatable"
    )
    search.add_argument(
        "--space",
        metavar="NAME|FILE",
        action="append",
        help="the models and parameters to search, like param_grid: a name from `spaces`, or a file; repeatable",
    )
    search.add_argument(
        "--monotone",
        metavar="COL=up|down",
        action="append",
        help="a monotonic constraint: the prediction only rises, or only falls, with this column; repeatable",
    )
    search.add_argument(
        "--strategy",
        metavar="|".join(STRATEGIES),
        help="how to search: grid tries every combination, race also prunes its clear losers, tpe is Bayesian, "
        "and auto is tpe with pruning (default: grid if every parameter is a list, else auto)",
    )
    search.add_argument(
        "--baseline",
        metavar="SPACE",
        help="your present settings, as a space of one candidate, to compare with the winner",
    )
    search.add_argument(
        "--from",
        dest="from_run",
        metavar="RUN",
        help="reuse an earlier run's results; on other data, try its best settings first",
    )

    folds = parser.add_argument_group("validation")
    folds.add_argument(
        "--folds",
        metavar="N",
        help="the number of cross-validation folds, like cv (default: 5, or one split if time is short)",
    )
    folds.add_argument("--repeats", metavar="N", help="repeat the cross-validation with new folds (default: 1)")
    folds.add_argument("--seed", metavar="N", help="the random_state of the folds and every model (default: 0)")
    folds.add_argument(
        "--shuffle",
        action="store_const",
        const=True,
        help="always use shuffled folds (default: ordered or grouped ones where shuffling would leak)",
    )
    folds.add_argument("--group", metavar="COL", help="keep each group in one fold, like GroupKFold")
    folds.add_argument(
        "--order-by", metavar="COL", help="train on the past and score the next block, like TimeSeriesSplit"
    )
    folds.add_argument(
        "--gap", metavar="30d|ROWS", help="with --order-by, the gap between training and validation rows"
    )
    folds.add_argument("--fold-column", metavar="COL", help="take the folds from this column, like PredefinedSplit")
    folds.add_argument(
        "--holdout", metavar="FRACTION|FILE", help="a test set: kept out of the search, and scored once at the end"
    )

    effort_arguments(parser)
    kept = parser.add_argument_group("what the folder keeps")
    kept.add_argument("--disk", metavar="MB", help="the most disk for out-of-fold predictions (default: 1000)")
    kept.add_argument(
        "--no-rows", dest="sample_rows", action="store_const", const=False, help="save no sample of the table's rows"
    )


def main(arguments: Namespace) -> None:
    from search.console import Console
    from search.running.commands import explain_run, start_run

    options, console = Options.of(given_options(arguments)), Console()
    if arguments.dry_run:
        explain_run(options, console)
        return
    with console:
        outcome = start_run(options, console, started=arguments.started)
    console.conclude(outcome.leaderboard, outcome.folder, outcome.interrupt)
