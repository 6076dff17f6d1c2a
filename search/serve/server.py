"""`serve`: pages about the runs in a folder. It only reads, and it sends no file of that folder as it is."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import waitress
from flask import Flask, Response, abort, request, send_file

from search.report.page import plotly_script, render
from search.serve import runs as served_runs
from search.serve.runs import ServedRun
from spaces.errors import InputError

LOOPBACK = "127.0.0.1"
MOST_REQUEST_BYTES = 5_000_000
HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def serve(folder: Path, port: int, trust: bool, announce: Callable[[str], None]) -> None:
    """Until interrupted. Port 0 takes any free one."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Give one that holds runs, or a run's own.")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = waitress.create_server(application(folder, trust), host=LOOPBACK, port=port)
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
    announce(f"http://{LOOPBACK}:{server.effective_port}/")
    server.run()


def application(folder: Path, trust: bool) -> Flask:
    app = Flask(__name__, static_folder=None)
    # Another site can point its own name at the loopback address, but its requests then carry that name.
    app.config |= {"TRUSTED_HOSTS": [LOOPBACK, "localhost"], "MAX_CONTENT_LENGTH": MOST_REQUEST_BYTES}

    def named() -> tuple[ServedRun, ...]:
        """A name is only ever looked up among the runs found, and never taken as a path."""
        runs, names = served_runs.find_runs(folder, trust), dict.fromkeys(request.args.getlist("name"))
        if not names or not names.keys() <= runs.keys():
            abort(Response(_problem("No such run", "It is not in the folder being served."), 404))
        return tuple(runs[name] for name in names)

    @app.get("/")
    def runs() -> bytes:
        summaries = list(map(served_runs.summary, served_runs.find_runs(folder, trust).values()))
        return render("runs.html", served=True, folder=folder.resolve().name, runs=summaries)

    @app.get("/run")
    def run() -> bytes:
        return served_runs.run_page(named()[0])

    @app.get("/compare")
    def compare() -> bytes:
        return render("runs.html", served=True, **served_runs.comparison(named()))

    @app.post("/ranking")
    def ranking() -> dict[str, Any]:
        return served_runs.ranking(named(), _asked("metric", str))

    @app.post("/what-if")
    def what_if() -> dict[str, Any]:
        model = served_runs.what_if(named()[0])
        if "row" in _question():
            return model.from_sample(min(max(_asked("row", int), 0), 2**62))
        return model.answer(list(map(str, _asked("cells", list))))

    @app.get("/plotly.js")
    def plotly() -> Response:
        return send_file(plotly_script(), "text/javascript")

    @app.errorhandler(InputError)
    def explain(error: InputError) -> bytes | dict[str, str]:
        """An answer like any other: a run that has only just started has nothing to show yet."""
        return {"problem": str(error)} if request.method == "POST" else _problem("Nothing to show", str(error))

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app


def _problem(heading: str, problem: str) -> bytes:
    return render("problem.html", served=True, name=heading, problem=problem)


def _question() -> dict[str, Any]:
    return request.json if isinstance(request.json, dict) else abort(400, "Send a JSON object.")


def _asked(name: str, kind: type) -> Any:
    value = _question().get(name)
    return value if isinstance(value, kind) else abort(400, f"'{name}' must be of type {kind.__name__}.")
