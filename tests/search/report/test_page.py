"""report.html in Chromium, against what the commands print."""

import re
import shlex
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from sklearn.metrics import confusion_matrix, roc_curve

from objectives.model.model import ModelFolder
from search.report.budget import Budget
from search.report.content import content
from search.report.page import render
from search.report.subject import Subject
from search.report.writing import rebuild_report
from search.results.blend import blend_of_run
from search.results.folder import RunFolder
from search.results.leaderboard import leaderboard
from search.results.results import Results
from search.text import figure


@pytest.fixture(scope="module")
def report(cli, binary, tmp_path_factory):
    """Rebuilt from a copy of the folder."""
    moved = shutil.copytree(binary, tmp_path_factory.mktemp("moved") / "run")
    cli("report", moved, "--metric", "tpr@5%fpr", "--rows")
    return (moved / "report-rows.html").as_uri()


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
    assert listed(page) == pairs(sorted(rows, key=lambda row: -row["metrics"]["recall"]))
    page.get_by_role("button", name="recall").click()
    assert listed(page) == pairs(sorted(rows, key=lambda row: row["metrics"]["recall"]))
    page.get_by_role("button", name="Seconds").click()
    assert listed(page) == pairs(sorted(rows, key=lambda row: float(f"{row['seconds']:.5g}")))
    page.get_by_role("button", name="Predict µs").click()
    assert listed(page) == pairs(sorted(rows, key=lambda row: row["predict_us"]))
    page.click("th.score button")
    assert listed(page)[0] == pairs(rows)[0]
    page.click("#sort-0")

    page.check("#tied")
    assert listed(page) == pairs(row for row in rows if row["tied"]) != pairs(rows)
    page.uncheck("#tied")
    page.select_option("#family", "logistic")
    assert listed(page) == pairs(row for row in rows if row["family"] == "logistic")
    page.select_option("#family", index=0)
    page.fill("#find", "max_depth=2")
    assert listed(page) == pairs(row for row in rows if row["params"].get("max_depth") == 2)
    page.fill("#find", "n_estimators=3")
    assert listed(page) == pairs(row for row in rows if row["params"].get("n_estimators") == 3)
    page.fill("#find", "logistic")
    assert listed(page) == pairs(row for row in rows if row["family"] == "logistic")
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

    page.fill("#goal-value", "0.25")
    check_counts(0.25)
    page.select_option("#goal", "false positive rate at most")
    page.fill("#goal-value", "5%")
    fpr, recall, _ = roc_curve(y, scores, drop_intermediate=False)
    assert float(page.text_content("#at-fpr")) <= 0.05
    assert page.text_content("#at-recall") == figure(recall[fpr <= 0.05].max())
    for goal in ("precision", "recall"):
        page.select_option("#goal", f"{goal} at least")
        page.fill("#goal-value", "0.8")
        assert 0.8 <= float(page.text_content(f"#at-{goal}")) < 0.86
    page.fill("#goal-value", "lots")
    assert "percentage" in page.text_content("#goal-problem")


def test_a_rows_export_command_gives_the_threshold_of_the_ranking_shown(visit, report, cli, tmp_path):
    page = visit(report)
    own_threshold = page.text_content("#cut-value")
    page.select_option("#metric", "tpr@5%fpr")
    page.locator(".candidate").first.click()
    cli(*shlex.split(page.text_content(".opened code"))[3:], cwd=tmp_path)
    model = ModelFolder(tmp_path / "exported").load()
    assert model.metric["name"] == "tpr@5%fpr"
    assert f"threshold, {figure(model.cut)}," in page.text_content(".opened .note")
    assert figure(model.cut) != own_threshold


def test_every_worst_row_is_named_as_in_the_file_and_explained_as_a_mistake(visit, houses, house_table, tmp_path):
    page = visit(rebuild_report(houses, tmp_path / "rows.html", rows=True).as_uri())
    assert page.locator("#worst tbody tr").count() == 12
    for line in page.locator("#worst tbody tr").all():
        number, id_, actual, predicted = line.locator("td").all_text_contents()[:4]
        source = house_table.iloc[int(number) - 1]
        assert (id_, actual) == (source["deed_id"], f"{source['price']:,.0f}")
        line.click()
        caption = page.text_content("#single-caption")
        assert f" to {predicted}, in units of price" in caption
        assert "had not seen" in caption
        expect(page.locator("#single")).to_contain_text(f"area = {source['area']:.6g}")
        expect(page.locator("#single")).to_be_in_viewport()
        assert "not explained" not in page.text_content("#single")
    page.evaluate("drawAll()")
    colours = "node => node.data.filter(trace => trace.marker.symbol === 'square').map(trace => trace.marker.color)"
    assert len(set(page.locator("#swarm").evaluate(colours))) == 4


def test_a_class_is_named_in_a_rows_explanation_and_a_dark_theme_is_followed(visit, multiclass, tmp_path):
    page = visit(rebuild_report(multiclass, tmp_path / "rows.html", rows=True).as_uri(), color_scheme="dark")
    _, _, called, probability = page.locator("#worst tbody tr").first.locator("td").all_text_contents()[:4]
    end, unit = re.search(r" to ([\d.]+), in (.*?)\. ", page.text_content("#single-caption")).groups()
    assert (float(end), unit) == (pytest.approx(float(probability), abs=1e-3), f"probability of “{called}”")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 22, 29)"
    assert "--strategy random" in page.locator("#no-importance:visible").text_content()


def test_the_page_follows_a_recommended_blend(visit, search, table, tmp_path):
    spaces = ['family = "tree"\n[params]\nmax_depth = [3]', 'family = "logistic"\n[params]\nC = [1.0]']
    with RunFolder(search("blended", table, spaces, "--folds", 3)) as run:
        board = replace(leaderboard([run]), recommended="blend")
        shown = content(Subject(run, board, rows_allowed=True), Budget.of(30))
        (tmp_path / "page.html").write_bytes(render("report.html", **shown))
        y, scores = run.targets.y, blend_of_run(Results([run]), run.metric).predictions[0]
    page, cut = visit((tmp_path / "page.html").as_uri()), board.blend["model_cut"]
    assert len(board.blend["members"]) == 2
    assert "a blend of" in page.text_content("h1")
    assert page.text_content("#cut-value") == figure(cut)
    assert int(page.text_content("#caught")) == ((scores >= cut) & (y == 1)).sum()
    number, _, _, probability = page.locator("#worst tbody tr").first.locator("td").all_text_contents()[:4]
    assert float(probability) == pytest.approx(scores[int(number) - 1], rel=0.01)
    assert "had not seen" in page.text_content("#single-caption")
    assert "for the saved model" in page.text_content("#shap-caption")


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
