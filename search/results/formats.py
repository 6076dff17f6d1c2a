"""A leaderboard as text."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from objectives.wording import counted
from search.results.leaderboard import Leaderboard, Row
from search.text import figure, markdown_cell, one_line, parameters, printable, spreadsheet_cell

MOST_CAUSES = 5


def headline(board: Leaderboard) -> str:
    if board.expected is None:
        return "No candidate has finished."
    score, low, high = (figure(board.expected[key]) for key in ("score", "low", "high"))
    scored = board.blend["score"] if board.blend and board.recommended == "blend" else board.candidates[0].score
    otherwise = ""
    if board.expected_otherwise is not None:
        otherwise = f" On {board.split['other']}, a quick fit suggests about {figure(board.expected_otherwise)}."
    return (
        f"On new rows, expect {board.metric} of about {score} from the {board.recommended} "
        f"(95% interval {low} to {high}); it scored {figure(scored)} in validation.{otherwise}"
    )


def remarks(board: Leaderboard) -> list[str]:
    """What stands beside the ranking, a sentence or two each."""
    lines = [_against_the_old(board, board.refit)] if board.refit else []
    if board.holdout:
        lines.append(
            f"Holdout: {figure(board.holdout['score'])} on {board.holdout['rows']:,} rows{_rates(board.holdout)}."
        )
    if board.candidates and (cut := board.ensembles[board.recommended].cut) is not None:
        lines.append(f"It calls a row '{board.positive}' at a probability of {figure(cut)} or more.")
    if board.recommended == "blend" and board.winner_expected:
        lines.append(f"From the winner alone (--model winner), expect about {figure(board.winner_expected['score'])}.")
    if len(tied := [row for row in board.candidates if row.tied]) > 1:
        cheapest = next(row for row in tied if row.id == board.cheapest_tied)
        about = f"{cheapest.id} ({cheapest.family}, rank {cheapest.rank}, {cheapest.seconds:.2g} s)"
        lines.append(
            f"Statistically tied with the best: {counted(len(tied) - 1, 'other candidate')}. "
            + ("The best is also the cheapest." if cheapest.rank == 1 else f"The cheapest is {about}.")
            + "".join(_quickest(row) for row in tied if row.id == board.quickest_tied)
        )
    if board.blend and len(board.blend["members"]) > 1:
        families = ", ".join(dict.fromkeys(member["family"] for member in board.blend["members"]))
        lines.append(f"Blend of {len(board.blend['members'])} leaders ({families}): {figure(board.blend['score'])}.")
    if board.given_baseline:
        lines.append(_against_the_baseline(board.given_baseline))
    if board.baseline:
        lines.append(f"No-skill baseline: {figure(board.baseline['score'])}.")
    for failure in board.failures[:MOST_CAUSES]:
        first = failure["candidates"][0]
        lines.append(
            f"{failure['count']:,} failed, such as {first['family']} {parameters(first['params'])}: {failure['cause']}"
        )
    if len(board.failures) > MOST_CAUSES:
        lines.append("--format json lists the other causes of failure.")
    return lines + board.notes


def _against_the_baseline(baseline: dict[str, Any]) -> str:
    about = f"Your baseline, {baseline['name']},"
    if baseline["rank"] is None:
        return f"{about} has no score, so the winner cannot be compared with it."
    if baseline["rank"] == 1:
        return f"{about} is the winner: the search found nothing better."
    about += f" scored {figure(baseline['score'])} (rank {baseline['rank']:,})."
    if not (gain := baseline["gain"]):
        return about
    score, low, high = (figure(gain[key]) for key in ("score", "low", "high"))
    verdict = "" if gain["low"] > 0 else " That is no clear gain."
    return f"{about} Allowing for its luck, the winner gains about {score} (95% interval {low} to {high}).{verdict}"


def _dropped_tables(board: Leaderboard, top: int | None) -> list[list[list[str]]]:
    """Dropped candidates are listed only where all are asked for."""
    rows = [
        [one["id"], one["family"], str(one["folds_fitted"] or ""), one["cause"] or "", parameters(one["params"])]
        for one in (board.dropped if top is None else ())
    ]
    return [[["dropped", "family", "folds fitted", "why", "parameters"], *rows]] if rows else []


def _quickest(row: Row) -> str:
    return f" The quickest to predict is {row.id} ({row.family}, rank {row.rank}, {row.predict_us:g} us a row)."


def _against_the_old(board: Leaderboard, old: dict[str, Any]) -> str:
    score = board.blend["score"] if board.blend and board.recommended == "blend" else board.candidates[0].score
    line = (
        f"Refit of {old['run']}: {board.metric} in cross-validation was {figure(old['score'])} on {old['rows']:,} "
        f"rows, and is now {figure(score)} on {board.rows:,}."
    )
    if (cut := board.ensembles[board.recommended].cut) is not None:
        line += f" The decision threshold was {figure(old['cut'])}, and is now {figure(cut)}."
    if old["split"] != board.split["kind"]:
        line += f" The folds were {old['split']} and are now {board.split['kind']}, which itself moves the score."
    return line


def as_table(board: Leaderboard, top: int | None) -> str:
    lines = [one_line(title(board)), "", *(_aligned(table_cells(board, top)) if board.candidates else []), ""]
    for table in _dropped_tables(board, top):
        lines += [*_aligned(table), ""]
    for table in segment_tables(board):
        lines += [one_line(f"The {board.recommended} by {table[0][0]}, with 95% intervals:"), *_aligned(table), ""]
    return "\n".join(lines + [one_line(line) for line in (headline(board), *remarks(board))]) + "\n"


def _aligned(table: Sequence[list[str]]) -> list[str]:
    cells = [[one_line(cell) for cell in row] for row in table]
    widths = [max(len(row[column]) for row in cells) for column in range(len(cells[0]))]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]


def as_markdown(board: Leaderboard, top: int | None) -> str:
    lines = [markdown_cell(title(board)), ""]
    for table in (table_cells(board, top), *_dropped_tables(board, top), *segment_tables(board)):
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


def title(board: Leaderboard) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in board.counts.items() if count or status == "finished")
    return f"Ranked by {board.metric} on {board.scored_rows:,} rows: {counts}"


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


def _rates(evaluation: dict[str, Any]) -> str:
    rates = ", ".join(f"{name} {figure(value)}" for name, value in evaluation["metrics"].items())
    return f" (at the saved cut: {rates})" if evaluation["cut"] is not None else ""


def table_cells(board: Leaderboard, top: int | None) -> Sequence[list[str]]:
    others = [
        name for row in board.candidates[:1] for name in row.metrics if name != board.metric or row.cut is not None
    ]
    cut = ["cut"] if board.task == "binary" else []
    costs = ["seconds", "predict_us"]
    cells = [["rank", "id", "family", "score", "95% interval", "tied", *cut, *others, *costs, "parameters"]]
    baseline = board.given_baseline or {}
    for row in (row for row in board.candidates if top is None or row.rank <= top or row.id == baseline.get("id")):
        name = f"[baseline: {baseline['name']}] " if row.id == baseline.get("id") else ""
        interval = "" if row.low is None else f"{figure(row.low)} to {figure(row.high)}"
        figures = [figure(value) for value in (*[row.cut] * len(cut), *(row.metrics[name] for name in others))]
        tied = "marked" if row.marked else {True: "yes", False: "no", None: ""}[row.tied]
        about = [str(row.rank), row.id, row.family, figure(row.score), interval, tied]
        predict_us = "" if row.predict_us is None else f"{row.predict_us:g}"
        cells.append([*about, *figures, f"{row.seconds:.2f}", predict_us, name + parameters(row.params)])
    return cells
