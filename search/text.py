"""Users' text stays text: in a terminal, in a spreadsheet, in Markdown."""

import re
from collections.abc import Mapping
from typing import Any

CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")  # noqa: RUF001
HARMLESS = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|\.\d+)?([eE][+-]?\d+)?\s*")
IN_A_REGRESSION = {"logistic": "ridge", "svc": "support vector"}
"""These families are named after their classifiers."""


def printable(text: str) -> str:
    """With control codes, other than line ends, spelt out."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def spreadsheet_cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running it. Numbers and bare signs, as labels often are, need none."""
    return printable("'" + text if FORMULA.match(text) and not HARMLESS.fullmatch(text) else text)


def markdown_cell(text: str) -> str:
    return re.sub(r"([\\|`*<>\[\]&])", r"\\\1", one_line(text))


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return (
        f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4f}" if 0.001 <= abs(value) < 10 else f"{value:,.5g}"
    )


def family_words(family: str, task: str) -> str:
    is_glossed = task == "regression" and family in IN_A_REGRESSION
    return f"{IN_A_REGRESSION[family]} regression (the {family} family)" if is_glossed else family


def family_label(family: str, task: str) -> str:
    """This is short enough for a table's cell."""
    return "logistic (ridge)" if (family, task) == ("logistic", "regression") else family


def parameters(params: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={str(value).replace(', ', ',')}" for name, value in params.items()) or "(defaults)"
