from argparse import ArgumentParser, Namespace

from objectives.metrics.names import PLAIN, described

HEADINGS = {"binary": "Binary classification", "multiclass": "Multiclass classification", "regression": "Regression"}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--task", choices=HEADINGS, help="only the metrics for this kind of target")


def main(arguments: Namespace) -> None:
    for task in PLAIN:
        if arguments.task in (None, task):
            print(f"{HEADINGS[task]} (default: {PLAIN[task][0].name})")
            print(*(f"  {name:22}{words}\n" for name, words in described(task).items()), sep="")
    print("Your own")
    print(f"  {'module:function':22}(y_true, scores) -> float; for a loss, add --lower-is-better\n")
    print("Give one as --metric. You may change the numbers in a name.")
