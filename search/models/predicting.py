"""A saved model on a table of new rows, a chunk at a time."""

import csv
from collections.abc import Iterator, Mapping
from typing import TextIO

import numpy as np

from objectives.metrics.names import is_own, parse_metric
from objectives.metrics.own import is_scikit_learns
from objectives.model.drift import Drift
from objectives.model.model import Model
from objectives.model.verdict import Verdict, verdict
from objectives.table.new_rows import Chunk, Rows
from objectives.table.new_weights import WeighingReader
from search.text import spreadsheet_cell
from spaces.errors import InputError


def predicted_chunks(
    model: Model, rows: Rows, labels: np.ndarray | None = None
) -> Iterator[tuple[Chunk, dict[str, np.ndarray]]]:
    """Yield each chunk with its predictions. At the end, any drift is added to the notes of `rows`."""
    drift = Drift(model.schema, model.reference)
    for chunk in rows:
        predicted = model.with_texts(chunk.texts).columns(chunk.x, labels)
        drift.add(chunk.x, predicted.get("probability"))
        yield chunk, predicted
    rows.notes += drift.notes()


def write_predictions(model: Model, rows: Rows, out: TextIO) -> int:
    """As CSV, one line for each row and in their order. Returns how many."""
    writer, count = csv.writer(out, lineterminator="\n"), 0
    for chunk, predicted in predicted_chunks(model, rows):
        if not count:
            kept = (f"input_{name}" if name in predicted else name for name in chunk.kept)
            writer.writerow(map(spreadsheet_cell, (*kept, *predicted)))
        writer.writerows(zip(*map(_cells, (*chunk.kept.values(), *predicted.values())), strict=True))
        count += len(chunk.x)
    return count


def evaluate_model(model: Model, rows: Rows, trust: bool = False, weight: str | None = None) -> Verdict:
    """Judge it by the metric that it was chosen by. A user's own is named in its folder, so runs only if trusted."""
    name, task = model.metric["name"], model.schema.task
    may_run = not is_own(name) or trust or is_scikit_learns(name)
    metric = parse_metric(name, task, model.metric["cut"]) if may_run else parse_metric(None, task)
    reader, labels, scores = WeighingReader(rows, metric.columns, weight), [], []
    for chunk, predicted in predicted_chunks(model, rows):
        reader.add(chunk)
        labels.append(chunk.labels)
        scores.append(scores_in(predicted))
    y = np.concatenate(labels)
    if not (known := ~np.isnan(y)).any():
        raise InputError(f"No row has a label in '{model.schema.target}'. Give a labelled table, or use `predict`.")
    weighing = reader.finish().only(known).checked(rows.source.name)
    y = y[known].astype(int) if model.schema.labels else y[known]
    found = verdict(metric, model, y, np.concatenate(scores)[known], weighing.weights, weighing.columns)
    if weighing.name is not None:
        found["weight"] = weighing.name
    if not may_run:
        found["instead_of"] = name
        rows.notes.append(
            f"The score is {metric.name}, not your metric {name}: a folder's code runs only when asked. "
            "For yours, add --trust."
        )
    return {**found, "unlabelled": int((~known).sum())}


def scores_in(predicted: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return what `Model.scores` gives, from what `Model.columns` gives."""
    by_class = [column for name, column in predicted.items() if name.startswith("probability_")]
    return np.column_stack(by_class) if by_class else predicted.get("probability", predicted["prediction"])


def _cells(column: np.ndarray) -> list:
    cells = column.tolist()
    if column.dtype.kind == "f":
        return cells
    changed = {cell: safe for cell in set(cells) if cell and (safe := spreadsheet_cell(cell)) != cell}
    return [changed.get(cell, cell) for cell in cells] if changed else cells
