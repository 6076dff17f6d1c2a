"""Evening out the classes of the training rows, and undoing what that does to probabilities."""

import numpy as np

NEIGHBOURS = 5


def balance(
    how: str, x: np.ndarray, y: np.ndarray, continuous: np.ndarray, seed: int, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return rows, labels and weights in which every class that is present has the same share."""
    counts = np.bincount(y)
    if how == "weights":
        return x, y, _evened(y, np.ones(len(y)) if weights is None else weights)
    if np.count_nonzero(counts) < 2:
        return x, y, weights
    if how == "smote" and continuous.any():
        scarce = np.flatnonzero((counts > 0) & (counts < counts.max()))
        added = [_synthesise(x[y == label], counts.max() - counts[label], continuous, seed) for label in scarce]
        added_y = np.repeat(scarce, counts.max() - counts[scarce])
        if weights is not None:
            weights = np.append(weights, np.bincount(y, weights)[added_y] / counts[added_y])
        y = np.append(y, added_y)
        return np.vstack([x, *added]), y, None if weights is None else _evened(y, weights)
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.under_sampling import RandomUnderSampler

    sampler = (RandomUnderSampler if how == "under" else RandomOverSampler)(random_state=seed)
    sampler.fit_resample(np.zeros((len(y), 1)), y)
    rows = sampler.sample_indices_
    return x[rows], y[rows], None if weights is None else _evened(y[rows], weights[rows])


def _evened(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give every class the same total, and the rows a mean weight of 1."""
    totals = np.bincount(y, weights)
    return weights * len(y) / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1)[y])


def restore(scores: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Scale each class's probability by its factor. With the true class shares as factors, this is Bayes' rule."""
    if scores.ndim == 1:
        return restore(np.column_stack([1 - scores, scores]), factors)[:, 1]
    weighted = scores * factors
    total = weighted.sum(axis=1, keepdims=True)
    return np.divide(weighted, total, out=np.tile(factors / factors.sum(), (len(scores), 1)), where=total != 0)


def set_aside(y: np.ndarray, seed: int) -> np.ndarray:
    """Marks a third of each class, rounded down."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    aside = np.zeros(len(y), dtype=bool)
    for label in np.unique(y):
        aside[shuffled[y[shuffled] == label][2::3]] = True
    return aside


def _synthesise(rows: np.ndarray, wanted: int, continuous: np.ndarray, seed: int) -> np.ndarray:
    """New rows for one class. SMOTE draws their numbers; the nearest real row lends its categories and its gaps."""
    from imblearn.over_sampling import SMOTE
    from sklearn.impute import SimpleImputer
    from sklearn.neighbors import NearestNeighbors

    if len(rows) == 1:
        return np.repeat(rows, wanted, axis=0)
    numbers = SimpleImputer(strategy="median", keep_empty_features=True).fit_transform(rows[:, continuous])
    smote = SMOTE(
        sampling_strategy={1: len(rows) + wanted}, k_neighbors=min(NEIGHBOURS, len(rows) - 1), random_state=seed
    )
    # SMOTE insists on a second class, and never looks at its rows.
    labels = np.append(np.ones(len(rows), dtype=int), 0)
    drawn = smote.fit_resample(np.vstack([numbers, numbers[:1]]), labels)[0][-wanted:]
    if continuous.all() and not np.isnan(rows).any():
        return drawn
    # A little noise breaks ties: otherwise, of rows with equal numbers, only one would ever lend.
    random = np.random.default_rng(seed)
    real, new = (part + random.normal(0, 1e-3 * numbers.std(axis=0) + 1e-6, part.shape) for part in (numbers, drawn))
    added = rows[NearestNeighbors(n_neighbors=1).fit(real).kneighbors(new, return_distance=False)[:, 0]]
    added[:, continuous] = np.where(np.isnan(added[:, continuous]), np.nan, drawn)
    return added
