"""How often held-out rows raise a drift message, and how often a damaged column is named. No model is fitted.

python -m benchmarks.drift
"""

from collections import Counter

import numpy as np

from benchmarks.corpus_tables import manifest, split
from objectives.model.drift import ColumnDrift, summarise
from objectives.table.encoder import UNSEEN
from objectives.table.loading import load_table
from objectives.table.new_rows import read_rows
from objectives.table.options import TableOptions

ROWS = 5000
DAMAGE = {
    "times 100": (lambda feature: feature.is_number, lambda cells: 100 * cells),
    "blank": (lambda feature: True, lambda cells: np.nan * cells),
    "renamed": (lambda feature: feature.levels, lambda cells: UNSEEN + 0 * cells),
}


def notes(schema, summaries, x):
    drift = ColumnDrift(schema, summaries)
    drift.add(x)
    return drift.notes()


def main():
    tried, named, random = Counter(), Counter(), np.random.default_rng(0)
    for name, task in manifest().task.items():
        training, held = split(name)
        table = load_table(training[:ROWS], TableOptions(target="target", task=task, shuffle=True, folds=2))
        schema, summaries = table.schema, summarise(table.x, table.schema)
        x = np.concatenate([chunk.x for chunk in read_rows(held[:ROWS], schema)])
        for kind, rows in (("unchanged", x), ("unchanged, 30 rows", x[:30])):
            tried[kind] += 1
            named[kind] += bool(notes(schema, summaries, rows))
        for kind, (applies, damage) in DAMAGE.items():
            if columns := [position for position, feature in enumerate(schema.features) if applies(feature)]:
                column, damaged = random.choice(columns), x.copy()
                damaged[:, column] = damage(x[:, column])
                tried[kind] += 1
                named[kind] += any(
                    f"'{schema.features[column].column}'" in n for n in notes(schema, summaries, damaged)
                )
        print(name, {kind: f"{named[kind]} of {count}" for kind, count in tried.items()}, flush=True)


if __name__ == "__main__":
    main()
