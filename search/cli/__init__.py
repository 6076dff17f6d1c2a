"""The command line. A command's module has `arguments` and `main`, and imports late what is slow."""

import argparse
import os
import signal
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from search.errors import RunError
from search.text import printable
from search.version import VERSION
from spaces.errors import InputError, nearest

COMMANDS = {
    "run": "search for the best model of a table",
    "resume": "go on with a run",
    "leaderboard": "rank the candidates of runs, by any metric, with no new fit",
    "predict": "score new rows with a run's model",
    "evaluate": "judge a run's model on a labelled table",
    "export": "write a model folder that stands alone",
    "refit": "cross-validate and fit a run's model again, on new data",
    "report": "write a run's report again, in full",
    "serve": "watch and compare runs in a browser",
    "spaces": "list the built-in spaces, or show one",
    "metrics": "list the metrics",
    "submit": "make a run on a Ray cluster, from outside it",
    "jobs": "list the searches on a cluster",
    "fetch": "bring a submitted run here, finished or not",
    "stop": "end a submitted run early and fetch it",
}


class Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a command as Ctrl-C does."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments: -"):
            message += f". {nearest(message.split()[2], self._option_string_actions)}"
        raise InputError(f"{message.rstrip('.')}{'' if message.endswith('?') else '.'} See: {self.prog} --help")


def main(argv: Sequence[str] | None = None) -> int:
    started = time.monotonic()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background commands with it ignored
    signal.signal(signal.SIGTERM, _terminate)
    try:
        name, *rest = list(sys.argv[1:] if argv is None else argv) or ["--help"]
        if name not in COMMANDS:
            return _without_command(name)
        command = import_module(f"{__name__}.{name}")
        parser = Parser(
            prog=f"python -m search {name}", description=COMMANDS[name].capitalize() + ".", allow_abbrev=False
        )
        command.arguments(parser)
        command.main(parser.parse_intermixed_args(rest, argparse.Namespace(started=started)))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the reader has had enough, as with `head`
    except (InputError, RunError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as interrupt:
        return 128 + (signal.SIGTERM if isinstance(interrupt, Terminated) else signal.SIGINT)
    return 0


def _terminate(number: int, frame: object) -> NoReturn:
    raise Terminated


def _without_command(word: str) -> int:
    if word == "--version":
        print(f"foldsearch {VERSION}")
    elif word in ("-h", "--help"):
        listed = "".join(f"  {name:13}{purpose}\n" for name, purpose in COMMANDS.items())
        print(f"usage: python -m search COMMAND ... | --version\n\ncommands:\n{listed}\nEach takes --help.")
    else:
        raise InputError(f"There is no command '{word}'. {nearest(word, COMMANDS)}")
    return 0
