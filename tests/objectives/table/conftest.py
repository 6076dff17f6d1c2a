import numpy as np
import pandas as pd
import pytest

from objectives.table.loading import load_table
from objectives.table.options import TableOptions


@pytest.fixture(scope="session")
def load():
    return lambda source, target="y", **options: load_table(source, TableOptions(target=target, **options))


@pytest.fixture(scope="session")
def customers():
    """Makes a clean table with a column of every kind."""

    def make(rows=60, seed=0):
        random = np.random.default_rng(seed)
        return pd.DataFrame(
            {
                "age": random.integers(18, 80, rows),
                "income": random.uniform(500, 90_000, rows).round(2),
                "score": np.where(np.arange(rows) % 13 == 5, np.nan, random.normal(size=rows).round(4)),
                "city": random.choice(["Zürich", "Washington, DC", "São Paulo", "Oslo"], rows),
                "joined": pd.Timestamp("2022-01-01") + pd.to_timedelta(random.integers(700, size=rows), unit="D"),
                "y": random.permutation(np.resize(["no", "no", "yes"], rows)),
            }
        )

    return make


@pytest.fixture
def write(tmp_path):
    def save(content, name="table.csv"):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save
