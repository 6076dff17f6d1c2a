"""What a report holds and leaves out."""

import math
import shutil
from dataclasses import replace

import pytest

from search.report import budget
from search.report.writing import rebuild_report, write_report
from search.results.folder import RunFolder
from search.results.leaderboard import leaderboard

OWN_ESTIMATOR = """
from sklearn.naive_bayes import GaussianNB
from spaces import Space

SPACE = Space(GaussianNB(), {"var_smoothing": [1e-9]})
"""


@pytest.fixture
def copy(binary, tmp_path):
    return shutil.copytree(binary, tmp_path / "run")


def test_every_run_writes_one(binary, multiclass, regression):
    for run in (binary, multiclass, regression):
        assert "This page holds no rows" in (run / "report.html").read_text()


@pytest.mark.parametrize(("seconds", "waits"), [(-1, True), (math.inf, False)])
def test_costly_parts_need_time(copy, seconds, waits):
    with RunFolder(copy) as run:
        write_report(run, leaderboard([run]), seconds)
    page = (copy / "report.html").read_text()
    assert ('id="shap"' not in page, 'id="outcomes"' not in page, 'id="tree"' not in page) == (waits,) * 3
    assert 'id="roc"' in page


def test_a_model_that_there_is_no_time_to_load_is_explained_from_its_predictions(copy, monkeypatch):
    monkeypatch.setattr(budget, "LATER_IMPORT_SECONDS", 1e6)
    page = rebuild_report(copy, seconds=5, rows=True).read_text()
    assert all(f'id="{chart}"' in page for chart in ("shap", "outcomes", "single"))
    assert "Approximate values" in page
    assert "own SHAP values" not in page


def test_a_python_model_needs_trust_and_a_run_can_keep_no_rows(search, table):
    run = search("own", table, [OWN_ESTIMATOR], "--folds", 2, "--repeats", 2, "--no-rows")
    page = rebuild_report(run, seconds=5).read_text()
    assert "add --trust" in page
    assert "the run kept none" in page
    assert "holds no rows" in page
    assert "add --trust" not in rebuild_report(run, seconds=5, trust=True).read_text()


@pytest.mark.parametrize("loss", ["model", "model/*/*.json"])
def test_a_missing_or_damaged_model_costs_only_its_explanations(copy, loss):
    for path in copy.glob(loss):
        shutil.rmtree(path) if path.is_dir() else path.write_text("{")
    page = rebuild_report(copy, seconds=5).read_text()
    assert ("has not been saved" if loss == "model" else "is damaged") in page
    assert "for the saved model" not in page
    assert 'id="tree"' in page
    assert (copy / "model").exists() == (loss != "model")


def test_a_report_that_fails_does_not_cost_the_run(cli, multiclass, tmp_path):
    run = shutil.copytree(multiclass, tmp_path / "run")
    (run / "report.html").unlink()
    (run / "report.html" / "in the way").mkdir(parents=True)
    done = cli("resume", run, "--backend", "inline")
    assert "The report could not be written" in done.stderr
    assert "On new rows, expect" in done.stdout


def test_ten_thousand_candidates_stay_under_ten_megabytes(copy):
    with RunFolder(copy, write=True) as run:
        board, records = leaderboard([run]), {record.candidate.id: record for record in run.store.records()}
        best, rows, more = board.candidates[0], [], []
        for rank in range(2, 10_001):
            params = {f"parameter_{place}": round(rank / (place + 7), 3) for place in range(10)}
            candidate = replace(records[best.id].candidate, params=params)
            more.append(replace(records[best.id], candidate=candidate))
            rows.append(replace(best, rank=rank, id=candidate.id, params=params, folds=[0.5] * 10, recipe=str(rank)))
        run.store.add(more, 1)
        write_report(run, replace(board, candidates=[best, *rows], cheapest_tied=best.id), 0)
    assert rows[-1].id in (copy / "report.html").read_text()
    assert (copy / "report.html").stat().st_size < 10_000_000


def test_bad_input_is_refused_and_the_old_report_kept(cli, copy):
    before = (copy / "report.html").read_bytes()
    assert "ending in .html" in cli("report", copy, "--out", copy / "run.json", status=2).stderr
    assert "roc_auc" in cli("report", copy, "--metric", "roc_aux", status=2).stderr
    assert (copy / "report.html").read_bytes() == before
