"""report.html in Chromium, against what the commands print."""

import shutil

import pytest
from playwright.sync_api import expect
from sklearn.metrics import confusion_matrix

from search.report.writing import rebuild_report
from search.results.folder import RunFolder
from search.results.results import Results
from search.text import figure


@pytest.fixture(scope="module")
def report(cli, binary, tmp_path_factory):
    """Rebuilt from a copy of the folder."""
    moved = shutil.copytree(binary, tmp_path_factory.mktemp("moved") / "run")
    (moved / "report.html").unlink()
    assert cli("report", moved, "--metric", "tpr@5%fpr").stdout.strip() == str(moved / "report.html")
    return (moved / "report.html").as_uri()


def pairs(candidates):
    return [(row["id"], f"{row['score']:.4f}") for row in candidates]


def draw_charts(page):
    page.evaluate("drawAll()")
    assert page.locator(".chart:visible").count() == page.locator(".chart:visible:has(svg)").count() > 5


def test_the_leaderboard_sorts_filters_and_switches_metric(visit, report, board, binary, listed):
    page, printed = visit(report), board(binary)
    rows = printed["candidates"]
    assert f"{printed['expected']['score']:.4f}" in page.text_content("#headline")
    assert listed(page) == pairs(rows[:10])

    page.click("#more")
    assert listed(page) == pairs(rows)
    page.get_by_role("button", name="recall", exact=True).click()
    assert listed(page) == pairs(sorted(rows, key=lambda row: row["metrics"]["recall"]))
    page.get_by_role("button", name="recall").click()
    assert listed(page) == pairs(sorted(rows, key=lambda row: -row["metrics"]["recall"]))
    page.click("#sort-0")

    page.check("#tied")
    assert listed(page) == pairs(row for row in rows if row["tied"]) != pairs(rows)
    page.uncheck("#tied")
    page.select_option("#family", "logistic")
    assert listed(page) == pairs(row for row in rows if row["family"] == "logistic")
    page.select_option("#family", index=0)
    page.fill("#find", "max_depth=2")
    assert listed(page) == pairs(row for row in rows if row["params"].get("max_depth") == 2)
    page.fill("#find", "")

    page.click(f"#open-{rows[1]['id']}")
    wanted = [rows[1]["id"], *map(str, rows[1]["params"].values()), *(f"{fold:.4f}" for fold in rows[1]["folds"])]
    assert page.locator(".opened dd").all_text_contents() == wanted

    for metric in ("log_loss", "tpr@5%fpr"):
        page.select_option("#metric", metric)
        other = board(binary, "--metric", metric)
        assert listed(page) == pairs(other["candidates"]) != pairs(rows)
        assert f"{other['expected']['score']:.4f}" in page.text_content("#verdict")


def test_the_confusion_matrix_follows_the_cut(visit, report, board, binary):
    page, printed = visit(report), board(binary)
    winner = printed["candidates"][0]["id"]
    with RunFolder(binary) as run:
        y, scores = run.targets.y, Results([run]).predictions(winner)[0].astype(float)

    def check_counts(cut):
        shown = [int(page.text_content(f"#{cell}")) for cell in ("tn", "fp", "fn", "tp")]
        assert shown == confusion_matrix(y, scores >= cut).ravel().tolist()
        return shown

    saved = check_counts(printed["model_cut"])
    assert [int(page.text_content(tile)) for tile in ("#alarms", "#caught")] == [saved[1], saved[3]]
    for control, share in (("#cut", 0.8), ("#scores", 0.3)):
        page.locator(control).scroll_into_view_if_needed()
        box = page.locator(control).bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * share, box["y"] + box["height"] / 2, steps=2)
        page.mouse.up()
        cut = float(page.text_content("#cut-value"))
        assert cut == pytest.approx(share, abs=0.08)
        assert check_counts(cut) != saved

    (at_cut,) = (row for row in board(binary, "--cut", cut)["candidates"] if row["id"] == winner)
    for name, value in {**at_cut["metrics"], "f1": at_cut["score"]}.items():
        assert page.text_content(f"#at-{name}") == figure(value)
    page.click("#saved-cut")
    assert check_counts(printed["model_cut"]) == saved


def test_markup_stays_text(visit, report, markup):
    page = visit(report)
    draw_charts(page)
    assert page.locator("main :is(u, img, a[href='x']), main svg a").count() == 0
    assert markup.column in page.locator("#shap text").all_text_contents()
    assert markup.label in page.locator("#scores text").all_text_contents()
    page.get_by_role("button", name=markup.category).click()
    expect(page.locator("#histogram")).to_contain_text(markup.level)
    assert markup.file in page.text_content(".facts")
    assert page.locator(".failure summary").count() == 1
    assert page.text_content(".failure summary").startswith("2 candidates")
    assert "objective=<u>none</u>" in page.text_content(".failure")


@pytest.mark.parametrize(("task", "chart"), [("multiclass", "#boundary"), ("regression", "#residuals")])
def test_other_tasks_fit_a_phone(visit, request, tmp_path, task, chart):
    page = visit(rebuild_report(request.getfixturevalue(task), tmp_path / "page.html").as_uri(), width=390)
    draw_charts(page)
    assert page.locator(f"{chart} svg").count()
    assert page.locator(".waiting, main u").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390
