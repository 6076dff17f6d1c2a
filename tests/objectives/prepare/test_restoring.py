import io

import numpy as np
import pandas as pd
import pytest


def test_a_saved_forest_gives_new_rows_the_true_class_share_after_oversampling(cli, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(8000, 4)), columns=list("abcd"))
    table["y"] = (random.random(8000) < 1 / (1 + np.exp(3 - table["a"]))).astype(int)
    table[:4000].to_csv(known := tmp_path / "known.csv", index=False)
    table[4000:].to_csv(new := tmp_path / "new.csv", index=False)
    space = tmp_path / "space.toml"
    space.write_text('family = "forest"\n[params]\nn_estimators = 10\n[prepare]\nbalance = "over"\n')
    cli("run", known, "--target=y", "--space", space, "--folds=2", "--backend=inline", "--out", tmp_path / "run")
    predicted = pd.read_csv(io.StringIO(cli("predict", tmp_path / "run", new).stdout))
    assert predicted["probability"].mean() == pytest.approx(table["y"][:4000].mean(), rel=0.15)
