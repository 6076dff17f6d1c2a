"""What a fold's training rows taught about preparing rows. It is plain data, and is saved with the model."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, cast

import numpy as np

from objectives.learners.base import Fold
from objectives.prepare import balance, categories
from objectives.prepare.categories import Lookup
from objectives.prepare.derived import Derived
from objectives.prepare.frames import as_frame
from objectives.prepare.numbers import Numbers
from objectives.prepare.target import TargetScale
from objectives.prepare.text import TextModel
from objectives.prepare.unseen import StandIns, averaged
from objectives.table.schema import Schema
from objectives.table.texts import Texts
from spaces.annotations import JsonObject

MOST_COPIED_ROWS = 100_000


class CalibrationSplit(NamedTuple):
    """A split of the training rows alone, prepared as they are."""

    fold: Fold
    held_y: np.ndarray
    held_weights: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Preparation:
    """All that is needed to treat new rows as the training rows were treated."""

    sources: tuple[int, ...]
    """For each prepared column, the table's column that it came from; for a derived one, the first of its `parents`."""
    lookups: dict[int, Lookup]
    numbers: Numbers
    factors: np.ndarray | None = None
    """After balancing, what each class's probability is scaled by: at first, its true share."""
    calibration: CalibrationSplit | None = None
    """For `restoring`, which tunes the way back to each model. It is not saved."""
    stand_ins: StandIns = field(default_factory=StandIns)
    derived: Derived = field(default_factory=Derived)
    target: TargetScale | None = None
    text_models: dict[int, TextModel] = field(default_factory=dict)
    texts: Texts = field(default_factory=Texts)
    """This is the free text of the rows to transform. It is not saved."""
    own_columns: Schema | None = None
    """If this is set, the learner is a user's pipeline, and gets the table's columns as a DataFrame."""

    def predict(self, model: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
        """The scores of the table's rows, from a model over prepared columns."""
        copies = self.stand_ins.copies(x)
        if copies is not None and copies.sum() - len(x) > MOST_COPIED_ROWS:
            return np.concatenate([self.predict(model, half) for half in np.array_split(x, 2)])
        return averaged(self.restore(model(self.transform(self.stand_ins.filled_in(x, copies)))), copies)

    def transform(self, x: np.ndarray) -> np.ndarray:
        if self.own_columns:
            return cast("np.ndarray", as_frame(x, self.own_columns, self.texts))
        blocks = {column: lookup(x[:, column]) for column, lookup in self.lookups.items()}
        blocks |= {column: model(self.texts, x[:, column]) for column, model in self.text_models.items()}
        encoded = categories.expand(x, blocks, self._encoded_sources)
        return self.numbers(beside(encoded, self.derived.blocks(x)))

    def restore(self, scores: np.ndarray) -> np.ndarray:
        """A learner's scores, mapped back to the target's own unit or to the true class shares."""
        if self.target:
            return self.target.restore(scores)
        return scores if self.factors is None else balance.restore(scores, self.factors)

    @property
    def parents(self) -> list[tuple[int, ...]]:
        """For each prepared column, the table's columns that it is made of."""
        return [*((source,) for source in self._encoded_sources), *self.derived.parents]

    def names(self, names: Sequence[str]) -> list[str]:
        """Each prepared column's name, from those of the table's columns. The columns of one input share a name."""
        return [*(names[source] for source in self._encoded_sources), *self.derived.names(names)]

    @property
    def _encoded_sources(self) -> tuple[int, ...]:
        return self.sources[: len(self.sources) - len(self.derived.parents)]

    def to_json(self) -> JsonObject:
        return {
            "stand_ins": self.stand_ins.to_json(),
            "sources": list(self.sources),
            "lookups": {str(column): lookup.to_json() for column, lookup in self.lookups.items()},
            "derived": self.derived.to_json(),
            "numbers": self.numbers.to_json(),
            "factors": None if self.factors is None else self.factors.tolist(),
            "target": asdict(self.target) if self.target else None,
            "own_columns": self.own_columns and self.own_columns.to_json(),
            "text_models": {str(column): model.to_json() for column, model in self.text_models.items()},
        }

    @classmethod
    def from_json(cls, saved: JsonObject) -> "Preparation":
        """Format 1 has no stand-ins, derived inputs, target or text."""
        return cls(
            tuple(saved["sources"]),
            {int(column): Lookup.from_json(lookup) for column, lookup in saved["lookups"].items()},
            Numbers.from_json(saved["numbers"]),
            None if saved["factors"] is None else np.array(saved["factors"]),
            stand_ins=StandIns.from_json(saved.get("stand_ins", {})),
            derived=Derived.from_json(saved.get("derived", {})),
            target=TargetScale(**saved["target"]) if saved.get("target") else None,
            own_columns=Schema.from_json(saved["own_columns"]) if saved.get("own_columns") else None,
            text_models={int(column): TextModel.from_json(own) for column, own in saved.get("text_models", {}).items()},
        )


def beside(x: np.ndarray, blocks: Sequence[np.ndarray]) -> np.ndarray:
    return np.column_stack([x, *blocks]) if blocks else x
