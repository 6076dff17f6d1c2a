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
    "resume": "continue a run that was stopped, or give it more time",
    "leaderboard": "show a run's best models, by any metric, with no new fit",
    "predict": "predict new rows with a run's model",
    "evaluate": "score a run's model on a labelled table",
    "export": "save a run's model in a folder of its own, for deployment",
    "refit": "cross-validate and fit a run's model again, on new data",
    "report": "write a run's HTML report again, with more time for explanations",
    "serve": "watch and compare runs in a browser",
    "spaces": "list the built-in search spaces (parameter grids and ranges), or show one",
    "metrics": "list the metrics",
    "submit": "send a run to a Ray cluster, from outside it",
    "jobs": "list the searches on a cluster",
    "fetch": "download a submitted run, finished or not",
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
        description = f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}."
        parser = Parser(prog=f"python -m search {name}", description=description, allow_abbrev=False)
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
