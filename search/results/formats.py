"""A leaderboard as text."""

import csv
import io
import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from search.layout import aligned, fitted, wrapped
from search.results.leaderboard import Leaderboard, Row
from search.results.sentences import about_the_rest, answer, headline, remarks, title
from search.text import family_label, figure, markdown_cell, one_line, parameters, printable, spreadsheet_cell

SHORT_ID = 8
"""A terminal shows this much of an id, as `--model` takes any unique start of one."""


def _count(folds: int | None) -> str:
    return "" if folds is None else str(folds)


def _dropped_tables(board: Leaderboard, top: int | None) -> list[list[list[str]]]:
    """Dropped candidates are listed only where all are asked for."""
    rows = [
        [one["id"], one["family"], _count(one["folds_fitted"]), one["cause"] or "", parameters(one["params"])]
        for one in (board.dropped if top is None else ())
    ]
    return [[["dropped", "family", "folds fitted", "why", "parameters"], *rows]] if rows else []


def leading_rows(board: Leaderboard, top: int | None) -> list[Row]:
    """Return the best `top` recipes, each at its best tree count or epoch, with each family's best and the baseline."""
    if top is None:
        return board.candidates
    best_of_recipe: dict[str, Row] = {}
    best_of_family: dict[str, Row] = {}
    for row in board.candidates:
        best_of_recipe.setdefault(row.recipe, row)
        best_of_family.setdefault(row.family, row)
    return _with_baseline(board, [*list(best_of_recipe.values())[:top], *best_of_family.values()])


def _with_baseline(board: Leaderboard, rows: Sequence[Row]) -> list[Row]:
    ids = {row.id for row in rows} | {(board.given_baseline or {}).get("id")}
    return [row for row in board.candidates if row.id in ids]


def as_table(board: Leaderboard, top: int | None, steps: Sequence[str] = (), width: int | None = None) -> str:
    """The answer comes first. `steps` are never wrapped, so that a path or a command in them can be copied."""
    blocks = [wrapped(answer(board), width) + [one_line(step) for step in steps if board.candidates]]
    blocks.append(wrapped([title(board)], width))
    if board.candidates:
        blocks.append(_ranking(board, leading_rows(board, top), width))
    blocks += [_laid_out(table, width) for table in _dropped_tables(board, top)]
    for table in segment_tables(board):
        heading = wrapped([f"The {board.recommended} by {table[0][0]}, with 95% intervals:"], width)
        spare = table[0][2:][::-1]
        blocks.append(heading + _laid_out(table, width, [name for name in spare if name != board.metric]))
    blocks.append(wrapped(about_the_rest(board), width))
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _laid_out(table: Sequence[list[str]], width: int | None, spare: Sequence[str] = ()) -> list[str]:
    return aligned(table) if width is None else fitted(table, width, spare)


def _ranking(board: Leaderboard, rows: Sequence[Row], width: int | None) -> list[str]:
    lines, is_whole = (aligned(table_cells(board, rows)), True) if width is None else _narrowed(board, rows, width)
    notes = []
    if len(rows) < len(board.candidates):
        notes.append("Leading settings and each family's best; `leaderboard --all` lists every row.")
    if "cut" in lines[0].split():
        notes.append("`cut` is each candidate's best decision threshold in hindsight.")
    if not is_whole:
        notes.append("Shortened to fit; `leaderboard --format csv` has every column in full.")
    return lines + wrapped(notes, width)


def _narrowed(board: Leaderboard, rows: Sequence[Row], width: int) -> tuple[list[str], bool]:
    """Return the ranking's lines for a terminal, and whether every column is there in full."""
    header, *cells = table_cells(board, _varied_parameters_first(board, rows))
    table = [header, *([rank, id_[:SHORT_ID], *rest] for rank, id_, *rest in cells)]
    details = header[header.index("tied") + 1 : -1]
    lines = fitted(table, width, spare=[*reversed(details), "95% interval", "tied"])
    return lines, lines == fitted(table, sys.maxsize)


def _varied_parameters_first(board: Leaderboard, rows: Sequence[Row]) -> list[Row]:
    """A terminal may cut a row short, and what tells it from the other rows should survive that."""
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    for row in board.candidates:
        for name, value in row.params.items():
            values[row.family, name].add(str(value))

    def reordered(row: Row) -> Row:
        names = sorted(row.params, key=lambda name: len(values[row.family, name]) == 1)
        return replace(row, params={name: row.params[name] for name in names})

    return list(map(reordered, rows))


def as_markdown(board: Leaderboard, top: int | None) -> str:
    lines = [markdown_cell(title(board)), ""]
    ranking = table_cells(board, _with_baseline(board, board.candidates[:top]))
    for table in (ranking, *_dropped_tables(board, top), *segment_tables(board)):
        header, *rows = ([markdown_cell(cell) for cell in row] for row in table)
        lines += [*(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), ""]
    notes = [f"- {markdown_cell(line)}" for line in (headline(board), *remarks(board))]
    return "\n".join(lines + notes) + "\n"


def as_csv(board: Leaderboard, top: int | None) -> str:
    rows = [flat_row(row) for row in board.candidates[:top]]
    names = list(dict.fromkeys(name for row in rows for name in row)) or ["rank", "id", "family", "score"]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(spreadsheet_cell, names))
    for row in rows:
        writer.writerow(spreadsheet_cell(value) if isinstance(value := row.get(name), str) else value for name in names)
    return text.getvalue()


def as_json(board: Leaderboard, top: int | None) -> str:
    return printable(json.dumps(board.to_json(top), allow_nan=False)) + "\n"


FORMATS = {"table": as_table, "csv": as_csv, "json": as_json, "markdown": as_markdown}


def flat_row(row: Row) -> dict[str, Any]:
    own = {
        name: getattr(row, name) for name in ("rank", "id", "family", "score", "low", "high", "tied", "marked", "cut")
    }
    return {
        **own,
        **row.metrics,
        "seconds": row.seconds,
        "predict_us": row.predict_us,
        **{f"param_{name}": value for name, value in row.params.items()},
    }


def segment_tables(board: Leaderboard) -> list[list[list[str]]]:
    """A table for each column of `--by`, with its header first."""
    tables: dict[str, list[list[str]]] = {}
    for segment in board.segments:
        means = [name for name in ("actual", "predicted") if name in segment]
        others = {name: own for name, own in segment["metrics"].items() if name != board.metric}
        header = [segment["column"], "rows", *(f"mean {name}" for name in means), board.metric, *others]
        cells = [segment["value"][:60], f"{segment['rows']:,}", *(figure(segment[name]) for name in means)]
        tables.setdefault(segment["column"], [header]).append(cells + list(map(_ranged, (segment, *others.values()))))
    return list(tables.values())


def _ranged(estimate: dict[str, Any]) -> str:
    ends = "" if estimate["low"] is None else f" ({figure(estimate['low'])} to {figure(estimate['high'])})"
    return figure(estimate["score"]) + ends or "-"


def table_cells(board: Leaderboard, rows: Sequence[Row]) -> Sequence[list[str]]:
    others = [
        name for row in board.candidates[:1] for name in row.metrics if name != board.metric or row.cut is not None
    ]
    cut = ["cut"] if board.task == "binary" else []
    costs = ["seconds", "predict_us"]
    cells = [["rank", "id", "family", "score", "95% interval", "tied", *cut, *others, *costs, "parameters"]]
    baseline = board.given_baseline or {}
    for row in rows:
        name = f"[baseline: {baseline['name']}] " if row.id == baseline.get("id") else ""
        interval = "" if row.low is None else f"{figure(row.low)} to {figure(row.high)}"
        figures = [figure(value) for value in (*[row.cut] * len(cut), *(row.metrics[name] for name in others))]
        tied = "marked" if row.marked else {True: "yes", False: "no", None: ""}[row.tied]
        about = [str(row.rank), row.id, family_label(row.family, board.task), figure(row.score), interval, tied]
        predict_us = "" if row.predict_us is None else f"{row.predict_us:g}"
        cells.append([*about, *figures, f"{row.seconds:.2f}", predict_us, name + parameters(row.params)])
    return cells
