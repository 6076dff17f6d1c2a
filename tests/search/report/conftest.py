import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = SimpleNamespace(
    column="<a href=x>dose</a>",
    category="<img src=x onerror=alert(1)>",
    level="</script><u>%{x}",
    label="<u>ill</u>",
    file="<u>t&amp;.csv",
    run="<u>a&b #1",
)


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """Holds the tables, and the folder `runs`."""
    return tmp_path_factory.mktemp("report")


@pytest.fixture(scope="session")
def table():
    """The dose and the category decide. The label is a coin toss where `ward` is above 0.8, and `noise` is noise."""
    random = np.random.default_rng(0)
    dose, ward, noise = random.normal(size=500), random.random(500), random.normal(size=500)
    kind = random.choice(["plain", MARKUP.level, "third"], 500)
    ill = np.where(ward > 0.8, random.random(500) < 0.5, dose + (kind == MARKUP.level) > 0.9)
    columns = {MARKUP.column: dose, "ward": ward, "noise": np.where(noise > 1.5, np.nan, noise), MARKUP.category: kind}
    return pd.DataFrame({**columns, "state": np.where(ill, MARKUP.label, "well")}).round(5)


@pytest.fixture(scope="session")
def search(cli, home):
    def search(name, frame, spaces, *options, file=None):
        frame.to_csv(data := home / (file or f"{name}.csv"), index=False)
        for place, text in enumerate(spaces):
            (space := home / f"{name}-{place}.{'toml' if text.startswith('family') else 'py'}").write_text(text)
            options += ("--space", space)
        out = home / "runs" / name
        done = cli("run", data, "--target", frame.columns[-1], "--backend", "inline", "--out", out, *options)
        assert "report could not" not in done.stderr
        return out

    return search


@pytest.fixture(scope="session")
def binary(search, table):
    spaces = [
        'family = "xgboost"\n[params]\nn_estimators = [3, 10, 30]\nmax_depth = [1, 2, 3, 4]\n'
        "learning_rate = [0.001, 0.1, 0.3]",
        'family = "logistic"\n[params]\nC = [0.1, 1.0]',
        'family = "xgboost"\n[params]\nobjective = "<u>none</u>"\nmax_depth = [1, 2]',
    ]
    return search(MARKUP.run, table, spaces, "--folds", 3, file=MARKUP.file)


@pytest.fixture(scope="session")
def multiclass(search):
    """Two columns, and a grid that is not yet half done."""
    x = np.random.default_rng(0).normal(size=(300, 2)).round(3)
    rings = np.array(["core", "ring", MARKUP.label])[np.digitize(np.hypot(*x.T), [0.8, 1.5])]
    frame = pd.DataFrame({"x": x[:, 0], "y": x[:, 1], "zone": rings})
    space = 'family = "tree"\n[params]\nmax_depth = [2, 3, 4, 5, 6]\nmin_samples_leaf = [1, 5]'
    return search("rings", frame, [space], "--folds", 3, "--candidates", 4)


@pytest.fixture(scope="session")
def regression(search, table):
    """In time order, so that its first block is never scored."""
    frame = table.drop(columns="state").assign(day=range(len(table)))
    frame["level"] = (10 + 3 * frame[MARKUP.column] + frame["ward"]).round(3)
    space = 'family = "lightgbm"\n[params]\nn_estimators = [10, 40]\nnum_leaves = [4, 8]'
    return search("levels", frame, [space], "--folds", 3, "--order-by", "day")


@pytest.fixture(scope="session")
def house_table():
    """It has ids, a date, a stray cell and categories of one row. Every 25th price is far off, by luck alone."""
    random, rows = np.random.default_rng(0), 400
    area, agent = (
        random.uniform(40, 200, rows).round(4) + 1e-5,
        random.choice(["north", "south", "west"], rows).astype(object),
    )
    sold = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D")
    price = 100 * area + 3000 * (agent == "north") + 300 * sold.month + 30_000 * (np.arange(rows) % 25 == 0)
    agent[::25] = ["Dr Okafor", "Dr Okafor", *(f"person{place}@example.org" for place in range(14))]
    floors = random.integers(1, 4, rows).astype(object)
    floors[[3, 4]] = "ask Ann"
    columns = {"area": area.round(5), "agent": agent, "sold": sold.strftime("%Y-%m-%d"), "floors": floors}
    return pd.DataFrame({"deed_id": [f"deed-{row}" for row in range(rows)], **columns, "price": np.round(price)})


@pytest.fixture(scope="session")
def houses(search, house_table):
    """Its forest memorises every row that it is trained on."""
    space = 'family = "extra-trees"\n[params]\nn_estimators = [12]'
    return search("houses", house_table, [space], "--folds", 3, "--holdout", 0.2)


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "These tests need Chromium on PATH. The README says how to install it."
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=BROWSER_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a page. An unexpected console error, a dialog or a request to anywhere else fails the test."""
    problems, pages = [], []

    def visit(address, width=1280, expected=(), **options):
        origin = address if address.startswith("file:") else "/".join(address.split("/")[:3]) + "/"
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}, **options))
        page.set_default_timeout(60_000)
        is_problem = lambda message: message.type == "error" and not any(text in message.text for text in expected)  # noqa: E731
        page.on("console", lambda message: is_problem(message) and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith((origin, "data:", "blob:")) or problems.append(sent.url))
        page.goto(address)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not problems


@pytest.fixture(scope="session")
def listed():
    """The id and the score of each row that a page's leaderboard shows."""

    def listed(page):
        read = "rows => rows.map(row => [row.dataset.id, row.querySelector('.score').textContent])"
        return [tuple(row) for row in page.locator(".candidate").evaluate_all(read)]

    return listed
