import os

import optuna
import pytest

import search


def test_an_optuna_study_holds_every_candidate(result, tmp_path):
    storage = f"sqlite:///{tmp_path}/study.db"
    ranked = result.rank_by("log_loss")
    ranked.to_optuna(storage, "churn")
    study = optuna.load_study(study_name="churn", storage=storage)
    assert {trial.user_attrs["id"]: trial.value for trial in study.trials} == dict(
        ranked.leaderboard[["id", "score"]].values
    )
    assert study.best_params == ranked.winner.params
    with pytest.raises(search.InputError, match="already has a study"):
        result.to_optuna(storage, "churn")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_study_takes_several_families_and_failures(frame, tmp_path):
    spaces = [search.Space("tree", {"max_depth": [None, 2]}), search.Space("lightgbm", {"num_leaves": [4, 10**6]})]
    found = search.run(frame, "churn", space=spaces, folds=2, out=tmp_path / "run", progress=False)
    trials = found.to_optuna().trials_dataframe()
    assert trials.state.value_counts().to_dict() == {"COMPLETE": 3, "FAIL": 1}
    assert set(trials.params_family) == {"tree", "lightgbm"}
    assert set(trials["params_lightgbm.num_leaves"].dropna()) == {4, 10**6}


def test_mlflow_gets_the_run_its_leaders_and_its_files(result, tmp_path, monkeypatch):
    before = dict(os.environ)
    parent = result.to_mlflow(tmp_path / "mlflow.db", "churn", top=3)
    assert os.environ == before
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    from mlflow import MlflowClient

    client = MlflowClient(*[f"sqlite:///{tmp_path}/mlflow.db"] * 2)
    run = client.get_run(parent)
    assert run.data.metrics["expected_score"] == result.expected.score
    assert {"leaderboard.csv", "model"} <= {file.path for file in client.list_artifacts(parent)}
    children = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{parent}'")
    scores = {child.info.run_name: child.data.metrics["tpr_at_10pct_fpr"] for child in children}
    assert scores == dict(result.leaderboard[["id", "score"]].values[:3])
    with pytest.raises(search.InputError, match="local file"):
        result.to_mlflow(tmp_path)
