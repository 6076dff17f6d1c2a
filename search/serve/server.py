"""`serve`: pages about the runs in a folder. It only reads, and it sends no file of that folder as it is."""

import logging
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import waitress
from flask import Flask, Response, abort, make_response, request, send_file

from search.report.display import Figures
from search.report.page import plotly_script, render
from search.serve import runs as served_runs
from search.serve.comparison import comparison
from search.serve.runs import ServedRun
from spaces.errors import InputError

LOOPBACK = "127.0.0.1"
MOST_REQUEST_BYTES = 5_000_000
HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
}
Kind = TypeVar("Kind")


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

    def restart() -> str:
        """The command that a page gives when this server has gone."""
        options = ["--port", request.environ["SERVER_PORT"], *["--trust"] * trust]
        return shlex.join(["python", "-m", "search", "serve", str(folder.resolve()), *options])

    def problem(heading: str, text: str) -> bytes | Figures:
        """A page for a visit, and an answer for a page's question."""
        if request.method == "POST":
            return {"problem": text}
        return render("problem.html", restart(), name=heading, problem=text)

    def named() -> tuple[ServedRun, ...]:
        """A name is only ever looked up among the runs found, and never taken as a path."""
        runs, names = served_runs.find_runs(folder, trust), dict.fromkeys(request.args.getlist("name"))
        if not names or not names.keys() <= runs.keys():
            abort(make_response(problem("No such run", "This run is not in the folder being served."), 404))
        return tuple(runs[name] for name in names)

    @app.get("/")
    def runs() -> bytes:
        summaries = list(map(served_runs.summary, served_runs.find_runs(folder, trust).values()))
        return render("runs.html", restart(), folder=folder.resolve().name, runs=summaries)

    @app.get("/run")
    def run() -> bytes:
        return served_runs.run_page(named()[0], restart())

    @app.get("/compare")
    def compare() -> bytes:
        return render("runs.html", restart(), **comparison(named()))

    @app.post("/ranking")
    def ranking() -> Figures:
        return served_runs.ranking(named(), _asked("metric", str))

    @app.post("/explain")
    def explain_row() -> Figures:
        return served_runs.explained_row(named()[0], _asked("position", int))

    @app.post("/what-if")
    def what_if() -> Figures:
        model = served_runs.what_if(named()[0])
        if "row" in _question():
            return model.from_sample(min(max(_asked("row", int), 0), 2**62))
        return model.answer(list(map(str, _asked("cells", list))))

    @app.get("/plotly.js")
    def plotly() -> Response:
        return send_file(plotly_script(), "text/javascript")

    @app.errorhandler(InputError)
    def explain(error: InputError) -> bytes | Figures:
        """An answer like any other: a run that has only just started has nothing to show yet."""
        return problem("Nothing to show", str(error))

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app


def _question() -> Figures:
    return request.json if isinstance(request.json, dict) else abort(400, "Send a JSON object.")


def _asked(name: str, kind: type[Kind]) -> Kind:
    value = _question().get(name)
    return value if isinstance(value, kind) else abort(400, f"'{name}' must be of type {kind.__name__}.")
