"""What keeps a report safe to send: it shows no value of the table that fewer than five rows share."""

import re
from collections.abc import Collection

import numpy as np

from objectives.table.table import FEWEST_ROWS
from objectives.wording import quoted

QUOTED = re.compile(r"(?<!\w)'.*?'(?!\w)", re.DOTALL)
EXAMPLE = re.compile(r" \(such as '.*?'\)| such as [\d.,]*\d", re.DOTALL)
EXTREMES = re.compile(r"(?<=regression,) from \S+ to \S+,")


def without_small_counts(counts: np.ndarray) -> list:
    """Nested lists, with None for each count of fewer than five rows. A zero too, so that the two look alike."""
    return np.where(counts >= FEWEST_ROWS, counts.astype(object), np.array(None)).tolist()


def without_cells(message: str, public: Collection[str], rare_classes: Collection[str]) -> str:
    """One of the run's messages, less the cells that it quotes. Only the `public` names stay in quotes."""
    allowed = {quoted(name) for name in (*public, ",", ".")}
    message = EXTREMES.sub("", EXAMPLE.sub("", message))
    for label in rare_classes:
        message = re.sub(rf"(?<= ){re.escape(label)}(?= \(\d rows?\b)", "a rare class", message)
    return QUOTED.sub(lambda match: match[0] if match[0] in allowed else "'…'", message)
