"""A model that 0.2.1 wrote reads new rows as 0.2.1 did, even where a new run would read them otherwise."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

KEPT = Path(__file__).with_name("format-1-reading")


def test_zones_short_years_case_na_codes_units_and_decimals_are_read_as_they_were(cli):
    written = pd.read_csv(io.StringIO(cli("predict", KEPT / "model", KEPT / "new.parquet").stdout))
    np.testing.assert_allclose(written.prediction, pd.read_csv(KEPT / "predictions.csv").prediction, rtol=1e-6)
