"""`serve`, through the real command and Chromium."""

import csv
import io
import json
import shlex
import shutil
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from search import load
from search.results.folder import RunFolder, locked
from search.text import figure


@pytest.fixture(scope="module")
def served(tmp_path_factory, binary, multiclass, houses):
    folder = tmp_path_factory.mktemp("served")
    for run, name in ((binary, binary.name), (houses, "houses"), (multiclass, "rings"), (multiclass, "old/rings")):
        shutil.copytree(run, folder / name)
    return folder


@pytest.fixture(scope="module")
def server(cli, served):
    with cli.start("serve", served, "--port", 0) as process:
        process.address = process.stdout.readline().strip()
        yield process
        process.terminate()
        assert "Traceback" not in process.communicate()[1]


@pytest.fixture
def call(server):
    def call(path, question=None, **headers):
        with closing(HTTPConnection(urlsplit(server.address).netloc)) as connection:
            body = None if question is None else json.dumps(question)
            connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json", **headers})
            response = connection.getresponse()
            return response.status, response.read().decode()

    return call


def test_what_if_gives_what_predict_gives(visit, server, served, cli, table, markup, tmp_path, board, listed):
    files = {path: path.read_bytes() for path in served.rglob("*") if path.is_file()}
    changed = table.iloc[[6, 6]].reset_index(drop=True)
    changed.loc[1, [markup.column, markup.category, "ward"]] = [2.5, markup.level, None]
    changed.to_csv(tmp_path / "rows.csv", index=False)
    printed = csv.DictReader(io.StringIO(cli("predict", served / markup.run, tmp_path / "rows.csv").stdout))
    threshold = figure(board(served / markup.run)["model_cut"])
    before, after = ([row["prediction"], figure(float(row["probability"])), threshold] for row in printed)
    assert before != after

    page = visit(server.address)
    page.get_by_role("link", name=markup.run).click()
    expect(page.locator("#prediction dt")).to_have_text(
        ["prediction", f"probability of “{markup.label}”", "decision threshold"]
    )
    page.fill("#start-row", "7")
    page.press("#start-row", "Enter")
    expect(page.locator("#cell-0")).to_have_value(str(table.iloc[6, 0]))
    expect(page.locator("#prediction dd")).to_have_text(before)
    page.fill("#cell-0", "2.5")
    page.fill("#cell-1", "")
    page.select_option("#cell-3", markup.level)
    expect(page.locator("#prediction dd")).to_have_text(after)
    page.fill("#cell-1", "lots")
    expect(page.locator("#what-if-shares-caption")).to_contain_text("could not be read")

    page.select_option("#metric", "brier")
    expect(page.locator("#verdict")).to_contain_text("expect brier")
    rows = board(served / markup.run, "--metric", "brier", "--top", 10)["candidates"]
    assert listed(page) == [(row["id"], figure(row["score"])) for row in rows]
    assert page.locator("main :is(u, img)").count() == 0
    assert files == {path: path.read_bytes() for path in served.rglob("*") if path.is_file()}


def test_what_if_has_one_field_for_a_date_and_a_worst_row_is_explained_when_clicked(visit, server, served, house_table):
    page = visit(f"{server.address}run?name=houses")
    expect(page.locator("#cells label")).to_have_count(4)
    expect(page.locator("#cell-0")).not_to_have_value("")
    row = house_table.iloc[[int(page.input_value("#start-row")) - 1]]
    assert page.input_value("#cell-2") == row["sold"].item()
    page.fill("#cell-2", "24 Dec 2021")
    wanted = load(served / "houses").predict(row.assign(sold="2021-12-24"))["prediction"].item()
    expect(page.locator("#prediction dd")).to_have_text([figure(wanted)])
    last = page.locator("#worst tbody tr").last
    last.click()
    expect(page.locator("#single-caption")).to_contain_text(f" to {last.locator('td').nth(3).text_content()}, in")
    assert "had not seen" in page.text_content("#single-caption")


def test_a_page_follows_its_run_and_runs_compare(visit, server, served, cli, board, listed):
    page = visit(f"{server.address}run?name=rings")
    page.click("th.score button")
    page.click("th.score button")
    before = listed(page)
    page.fill("#find", "max_depth")
    page.evaluate("byId('find').setSelectionRange(3, 3); window.list = byId('metric').firstChild")
    page.evaluate("window.sameLoad = true")
    cli("resume", served / "rings", "--candidates", 10, "--backend", "inline")
    expect(page.locator(".eyebrow")).to_contain_text("finished · Predicting zone from 300 rows · 10 candidates scored")
    expect(page.locator(".candidate")).to_have_count(10)
    rows = board(served / "rings")["candidates"]
    rising = [(row["id"], figure(row["score"])) for row in sorted(rows, key=lambda row: round(row["score"], 4))]
    assert listed(page) == rising != before
    assert page.evaluate("[sameLoad, document.activeElement.selectionStart, list.isConnected]") == [True, 3, True]

    page.get_by_role("link", name="All runs").click()
    for name in ("rings", "old/rings"):
        page.get_by_label(f"Compare {name}", exact=True).check()
    page.click("#compare")
    expect(page.locator("#race-expected svg").first).to_be_visible()
    assert listed(page) == [(row["id"], figure(row["score"])) for row in rows]
    assert set(page.locator("td.run").all_text_contents()) - {"rings"} in ({"rings, old/rings"}, {"old/rings, rings"})
    page.go_back()
    page.click("#compare")
    expect(page.locator("#runs-verdict")).to_be_visible()


def test_runs_with_different_metrics_are_compared_by_one_and_get_a_verdict(
    visit, server, served, search, table, markup
):
    space = 'family = "tree"\n[params]\nmax_depth = [1]\nmin_samples_leaf = [160]'
    shutil.copytree(search("stump", table, [space], "--folds", 3, "--metric", "log_loss"), served / "stump")
    page = visit(f"{server.address}compare?name=stump&name={quote(markup.run)}")
    scores = [figure(load(served / name).rank_by("log_loss").winner.score) for name in ("stump", markup.run)]
    assert page.locator("#runs .score").all_text_contents() == scores
    assert page.text_content("#runs-verdict .lead") == f"{markup.run} wins by log_loss."
    assert f"tree with {scores[0]}, is worse" in page.text_content("#runs-verdict")


def test_a_grid_cut_short_says_what_is_left(visit, server, served, multiclass):
    run = shutil.copytree(multiclass, served / "cut short")
    manifest = json.loads((run / "run.json").read_text())
    del manifest["options"]["candidates"]
    (run / "run.json").write_text(json.dumps(manifest))
    page = visit(f"{server.address}run?name=cut+short")
    expect(page.locator(".eyebrow")).to_contain_text("unfinished 6 of 10 left")
    assert shlex.split(page.text_content("#resume code")) == ["python", "-m", "search", "resume", str(run)]


def test_a_search_on_ray_is_followed_and_is_stopped_once_killed(visit, server, served, cli, home, houses):
    options = ("--target", "price", "--space", "tree", "--time", "10m", "--backend", "ray", "--cpus", 2)
    page = visit(server.address)
    line = page.locator("tr", has=page.get_by_role("link", name="killed"))

    def colour():
        return line.locator(".status").evaluate("node => getComputedStyle(node).color")

    with cli.start("run", home / "houses.csv", *options, "--out", served / "killed") as search:
        try:
            expect(line.locator(".score")).to_contain_text(",", timeout=180_000)
            expect(line.locator(".status")).to_have_text("searching")
            searching = colour()
        finally:
            search.kill()
    expect(line.locator(".status")).to_have_text("stopped")
    expect(page.locator("#runs")).to_contain_text(f"python -m search resume {served / 'killed'}")
    assert colour() != searching


def test_a_page_recovers_when_its_server_is_back(visit, server, served, listed):
    page = visit(f"{server.address}run?name=old/rings", expected=("ERR_FAILED", "404"))
    expect(page.locator("#prediction dd")).to_have_count(4)
    page.route("**/*", lambda route: route.abort())
    page.select_option("#metric", "log_loss")
    expect(page.locator("#words")).to_contain_text(f"serve {served} --port {urlsplit(server.address).port}")
    assert listed(page) == []
    page.unroute("**/*")
    expect(page.locator("#verdict")).to_contain_text("expect log_loss")
    assert len(by_log_loss := listed(page)) == 4
    # A live update draws the section again, and must not show the run's own metric meanwhile.
    read_at_once = "mount(byId('ranking')), [...document.querySelectorAll('td.score')].map(cell => cell.textContent)"
    assert page.evaluate(read_at_once) == [score for _, score in by_log_loss]
    answer = page.evaluate("history.replaceState(null, '', '?name=gone'), ask('/ranking', {metric: 'accuracy'})")
    assert answer == {"problem": "This run is not in the folder being served."}


def test_runs_on_different_data_are_not_ranked_together(call, markup):
    status, page = call(f"/compare?name=rings&name={quote(markup.run)}")
    assert status == 200
    assert "not like for like" in page
    assert 'id="candidates"' not in page


def test_a_run_is_shown_from_its_first_moment(call, served, multiclass):
    (young := served / "young").mkdir()
    shutil.copy(multiclass / "run.json", young)
    assert "has no results stored" in call("/run?name=young")[1]
    with RunFolder(multiclass) as source, locked(young), RunFolder(young, write=True) as run:
        run.store.put_arrays({name: source.store.array(name) for name in ("y", "fold_of")})
        run.store.writer.commit()
        page = call("/run?name=young")[1]
        assert "No candidate has finished." in page.partition("<main>")[2].partition("</main>")[0]
        assert ">searching<" in page
    assert ">stopped<" in call("/run?name=young")[1]


def test_it_listens_on_loopback_under_its_own_name(server, call):
    listening = [one.laddr.ip for one in psutil.Process(server.pid).net_connections() if one.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert call("/", Host="localhost:9000")[0] == 200
    for path in ("/", "/run?name=rings", "/plotly.js"):
        assert call(path, Host="example.invalid")[0] == 400


def test_it_serves_nothing_outside_its_folder(call, served, multiclass):
    (served / "linked").symlink_to(multiclass)
    (served / "half").mkdir()
    shutil.copy(multiclass / "run.json", served / "half")
    (served / "half" / "results.sqlite").symlink_to(multiclass / "results.sqlite")
    for name in ("linked", "half", str(multiclass), f"../{multiclass.relative_to(served.parent)}"):
        assert call(f"/run?name={quote(name)}")[0] == 404
    assert call("/rings/results.sqlite")[0] == 404


def test_bad_questions_are_refused(call, tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef score(y, scores): return 0")
    assert "problem" in json.loads(call("/ranking?name=rings", {"metric": f"{tmp_path / 'own.py'}:score"})[1])
    assert not (tmp_path / "ran").exists()
    assert "takes 2 cells" in json.loads(call("/what-if?name=rings", {"cells": ["1"]})[1])["problem"]
    for question in ([1], {}, {"row": "one"}):
        assert call("/what-if?name=rings", question)[0] == 400


def test_a_taken_port_or_a_missing_folder_is_explained(cli, server, served):
    assert "--port" in cli("serve", served, "--port", urlsplit(server.address).port, status=2).stderr
    assert "no folder" in cli("serve", served / "absent", status=2).stderr
