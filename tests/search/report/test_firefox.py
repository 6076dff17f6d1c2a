"""The report and the live page in Firefox. Playwright cannot drive Debian's build, so Mozilla's Marionette does."""

import shutil
import socket

import pytest
from sklearn.metrics import confusion_matrix

from search import load
from search.report.writing import rebuild_report
from search.results.folder import RunFolder
from search.results.results import Results
from search.text import figure

marionette = pytest.importorskip("marionette_driver", reason="Marionette needs Python 3.12 or older")

PREFERENCES = {"network.dns.disabled": True, "layout.css.prefers-color-scheme.content-override": 0}
"""It contacts nobody, and asks for the dark theme."""


class Page:
    def __init__(self, driver, address):
        self.driver = driver
        driver.navigate(address)
        self.run("window.problems = []; addEventListener('error', event => problems.push(event.message))")

    def run(self, script):
        return self.driver.execute_script(script, sandbox=None)

    def find(self, selector):
        return self.driver.find_element(marionette.By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.run(f"return [...document.querySelectorAll({selector!r})].map(node => node.textContent)")

    def fill(self, selector, text):
        self.find(selector).clear()
        self.find(selector).send_keys(text)

    def wait_for(self, selector, texts):
        marionette.Wait(self.driver, timeout=60).until(lambda _: self.texts(selector) == texts)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    options = {"headless": True, "prefs": PREFERENCES, "gecko_log": str(folder / "log")}
    driver = marionette.marionette.Marionette(bin=program, port=port, **options)
    driver.start_session()
    yield driver
    driver.cleanup()
    driver.instance = None


def test_the_report_ranks_filters_draws_and_follows_the_threshold(firefox, binary, board, markup, tmp_path):
    page = Page(firefox, rebuild_report(binary, tmp_path / "page.html").as_uri())
    rows = board(binary)["candidates"]
    assert page.texts(".candidate .score") == [figure(row["score"]) for row in rows[:10]]
    assert page.run("return getComputedStyle(document.body).backgroundColor") == "rgb(17, 22, 29)"
    page.fill("#find", "logistic")
    assert page.texts(".candidate .score") == [figure(row["score"]) for row in rows if row["family"] == "logistic"]

    page.fill("#goal-value", "0.25")
    with RunFolder(binary) as run:
        counts = confusion_matrix(run.targets.y, Results([run]).predictions(rows[0]["id"])[0] >= 0.25)
    assert [int(page.find(f"#{cell}").text) for cell in ("tn", "fp", "fn", "tp")] == counts.ravel().tolist()

    for chart in ("#scores", "#shap"):
        page.run(f"document.querySelector('{chart}').scrollIntoView()")
        marionette.Wait(firefox, timeout=60).until(lambda _, chart=chart: page.texts(f"{chart} svg"))
    assert markup.column in page.texts("#shap text")
    assert markup.label in page.texts("#scores text")
    assert not page.texts("main :is(u, img, a[href='x']), main svg a")
    assert page.run("return problems") == []


def test_a_worst_row_is_explained_when_clicked(firefox, houses, tmp_path):
    page = Page(firefox, rebuild_report(houses, tmp_path / "rows.html", rows=True).as_uri())
    page.find("#worst tbody tr:last-child td").click()
    assert f" to {page.texts('#worst tbody tr:last-child td')[3]}, in" in page.find("#single-caption").text
    assert page.run("return problems") == []


def test_the_live_page_answers_what_if_and_ranks_by_another_metric(firefox, cli, houses, house_table, board):
    with cli.start("serve", houses.parent, "--port", 0) as server:
        try:
            page = Page(firefox, f"{server.stdout.readline().strip()}run?name=houses")
            marionette.Wait(firefox, timeout=60).until(lambda _: page.texts("#prediction dd"))
            row = house_table.iloc[[int(page.find("#start-row").get_property("value")) - 1]]
            page.fill("#cell-2", "24 Dec 2021")
            wanted = load(houses).predict(row.assign(sold="2021-12-24"))["prediction"].item()
            page.wait_for("#prediction dd", [figure(wanted)])
            page.find("#metric option[value='mae']").click()
            page.wait_for(".candidate .score", [figure(board(houses, "--metric", "mae")["candidates"][0]["score"])])
            assert page.run("return problems") == []
        finally:
            server.terminate()
