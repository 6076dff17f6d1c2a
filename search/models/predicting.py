"""A saved model on a table of new rows, a chunk at a time."""

import csv
from typing import Any, TextIO

import numpy as np

from objectives.metrics.names import is_own, parse_metric
from objectives.metrics.own import is_scikit_learns
from objectives.model.model import Model
from objectives.model.verdict import verdict
from objectives.table.new_rows import Rows
from search.text import spreadsheet_cell
from spaces.errors import InputError


def write_predictions(model: Model, rows: Rows, out: TextIO) -> int:
    """As CSV, one line for each row and in their order. Returns how many."""
    writer, count = csv.writer(out, lineterminator="\n"), 0
    for chunk in rows:
        predicted = model.columns(chunk.x)
        if not count:
            kept = (f"input_{name}" if name in predicted else name for name in chunk.kept)
            writer.writerow(map(spreadsheet_cell, (*kept, *predicted)))
        writer.writerows(zip(*map(_cells, (*chunk.kept.values(), *predicted.values())), strict=True))
        count += len(chunk.x)
    return count


def evaluate_model(model: Model, rows: Rows, trust: bool = False) -> dict[str, Any]:
    """By the metric that it was chosen by. A user's own is named in the model's folder, so it runs only if trusted."""
    labels, scores = zip(*((chunk.labels, model.scores(chunk.x)) for chunk in rows), strict=True)
    y = np.concatenate(labels)
    if not (known := ~np.isnan(y)).any():
        raise InputError(f"No row has a label in '{model.schema.target}'. Give a labelled table, or use `predict`.")
    name, instead = model.metric["name"], {}
    if is_own(name) and not (trust or is_scikit_learns(name)):
        metric, instead = parse_metric(None, model.schema.task), {"instead_of": name}
        rows.notes.append(
            f"The score is {metric.name}, not your metric {name}: a folder's code runs only when asked. "
            "For yours, add --trust."
        )
    else:
        metric = parse_metric(name, model.schema.task, model.metric["cut"])
    y = y[known].astype(int) if model.schema.labels else y[known]
    return {**verdict(metric, model, y, np.concatenate(scores)[known]), "unlabelled": int((~known).sum()), **instead}


def _cells(column: np.ndarray) -> list:
    cells = column.tolist()
    if column.dtype.kind == "f":
        return cells
    changed = {cell: safe for cell in set(cells) if cell and (safe := spreadsheet_cell(cell)) != cell}
    return [changed.get(cell, cell) for cell in cells] if changed else cells
