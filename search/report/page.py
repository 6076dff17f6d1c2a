"""Filling the templates. A page holds its own style and scripts, and its policy lets it reach no other host."""

import uuid
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from objectives.wording import counted
from search.results.formats import segment_tables
from search.results.sentences import headline, remarks
from search.text import duration, family_words, figure, parameters
from spaces.errors import InputError

HERE = Path(__file__).parent
SCRIPTS = ("page", "charts", "ranking", "tuning", "winner", "explanations", "live")


def plotly_script() -> Path:
    """The library's JavaScript, found without importing its Python side, which is slow."""
    if (spec := find_spec("plotly")) is None or spec.origin is None:
        raise InputError("The report needs plotly. Install it with: pip install plotly")
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"


def render(template: str, restart: str | None = None, **shown: object) -> bytes:
    """A served page has the command to `restart` its server, which it may call. Any other page stands alone."""
    served = restart is not None
    assets = {
        "style": (HERE / "assets" / "page.css").read_text("utf-8"),
        "script": "\n".join((HERE / "assets" / f"{name}.js").read_text("utf-8") for name in SCRIPTS),
        "plotly": None if served else plotly_script().read_text("utf-8"),
    }
    page = (
        _environment()
        .get_template(template)
        .render(**shown, **assets, served=served, restart=restart, nonce=uuid.uuid4().hex)
    )
    return page.encode(errors="replace")  # a file's name need not be Unicode


@cache
def _environment() -> Environment:
    # A run renders each template once, so optimising it would cost more than it saves.
    templates = Environment(
        loader=FileSystemLoader(HERE / "templates"), autoescape=True, trim_blocks=True, optimized=False
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    helpers = (counted, duration, family_words, figure, parameters, headline, remarks, segment_tables)
    templates.filters |= {helper.__name__: helper for helper in helpers} | {"count": "{:,}".format}
    return templates
