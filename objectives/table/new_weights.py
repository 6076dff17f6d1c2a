"""New rows that a model is judged on, with their weights."""

from collections.abc import Sequence

import pyarrow as pa

from objectives.table.new_rows import Chunk, Rows
from objectives.table.weighing import Weighing
from objectives.wording import quoted


class WeighingReader:
    """Make one before the rows are read, and give it each chunk."""

    def __init__(self, rows: Rows, names: Sequence[str], weight: str | None = None) -> None:
        """Without `weight`, the column that the model was trained with is used, if these rows have it."""
        self.rows, self.names, source = rows, names, rows.source
        self.weight = weight or rows.schema.weight
        if weight is None and self.weight is not None and not self._find(self.weight):
            self.weight = None
        wanted = dict.fromkeys(names, "--metric") | ({} if self.weight is None else {self.weight: "--weight"})
        rows.kept |= {name: self._find(name) or source.column(name, option) for name, option in wanted.items()}
        self.texts: dict[str, list[pa.Array]] = {name: [] for name in wanted}

    def add(self, chunk: Chunk) -> None:
        for name, texts in self.texts.items():
            texts.append(pa.array(chunk.kept[name], pa.string()))

    def finish(self) -> Weighing:
        rows, schema = self.rows, self.rows.schema
        if schema.weight is not None and self.weight is None:
            rows.notes.append(f"{rows.source.name} has no column {quoted(schema.weight)}, so each row counts once.")
        decimal = "." if rows.source.typed else rows.conventions.decimal or schema.decimal
        return Weighing.read(
            lambda name: pa.chunked_array(self.texts[name]), self.weight, self.names, decimal, schema.na
        )

    def _find(self, name: str) -> str | None:
        """Rows with no header have the training table's columns only if they have as many."""
        source, trained = self.rows.source, self.rows.schema.columns
        if source.named:
            return source.find(name)
        return source.columns[trained.index(name)] if name in trained and len(source.columns) >= len(trained) else None
