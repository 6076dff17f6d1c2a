from argparse import ArgumentParser, Namespace
from pathlib import Path

from search.cli.shared import trust_argument
from spaces.errors import InputError

PORT = 8750


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        metavar="DIR",
        type=Path,
        help="the folder that holds the runs (default: runs if it exists, else here)",
    )
    parser.add_argument("--port", metavar="N", type=int, default=PORT, help=f"default: {PORT}; 0 takes any free one")
    trust_argument(parser)


def main(arguments: Namespace) -> None:
    from search.serve.server import serve

    if not 0 <= arguments.port < 2**16:
        raise InputError(f"--port {arguments.port} cannot work. Give a number from 0 to 65535.")
    folder = arguments.folder or Path("runs" if Path("runs").is_dir() else ".")
    serve(folder, arguments.port, arguments.trust, lambda address: print(address, flush=True))
