"""The matrix turned back into the table's own columns, for an estimator that prepares them itself."""

from typing import TYPE_CHECKING

import numpy as np

from objectives.table.schema import Feature, Schema
from objectives.table.texts import Texts

if TYPE_CHECKING:
    import pandas as pd

UNSEEN = "(unseen)"


def as_frame(x: np.ndarray, schema: Schema, texts: Texts) -> "pd.DataFrame":
    import pandas as pd

    values = dict(zip(schema.features, x.T, strict=True))
    dated = {feature.date for feature in schema.features if feature.part == "day"}
    columns: dict[str, object] = {}
    for feature, own in values.items():
        if feature.part == "day":
            hours = next((values[other] for other in values if (other.date, other.part) == (feature.date, "hour")), 0)
            columns[feature.date] = pd.to_datetime(np.round(own * 86_400 + hours * 3_600), unit="s")
        elif feature.text:
            columns[feature.name] = pd.Series(texts.cells(own), dtype=object)
        elif feature.levels:
            columns[feature.name] = _categories(feature, own, feature.name in schema.declared_categories)
        elif feature.date not in dated:
            columns[feature.name] = own
    return pd.DataFrame(columns)


def _categories(feature: Feature, codes: np.ndarray, is_declared: bool) -> "pd.Series":
    """A pandas category has no place for an unseen value, which is then missing."""
    import pandas as pd

    if is_declared:
        return pd.Series(pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), feature.levels))
    cells = np.array([*feature.levels, np.nan, UNSEEN], dtype=object)
    return pd.Series(cells[np.nan_to_num(codes, nan=-2).astype(int)], dtype=object)
