import csv
import fcntl
import io
import json
import os
import pty
import re
import shlex
import struct
import termios
from contextlib import redirect_stdout, suppress
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import wcwidth

import search
from search.cli import COMMANDS, Parser
from search.layout import fitted
from search.observer import Progress
from search.results.formats import as_table
from search.text import one_line

LABEL = "[red]{bar}離\x1b[2J"
QUICK = {"folds": 2, "cpus": 1, "backend": "inline", "progress": False}


def printed(*arguments):
    """Run a command in this process, without the signal handlers that `main` installs."""
    name, *rest = map(str, arguments)
    command, parser = import_module(f"search.cli.{name}"), Parser()
    command.arguments(parser)
    with redirect_stdout(io.StringIO()) as out, suppress(SystemExit):
        command.main(parser.parse_intermixed_args(rest))
    return out.getvalue()


def ranks_in(text):
    return [int(rank) for rank in re.findall(r"^(\d+) +[0-9a-f]{8}", text, re.MULTILINE)]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 2)).round(3), columns=["a", "b"])
    frame["y"] = np.where(frame.a * frame.b + rng.normal(0, 0.2, 300) > 0.2, LABEL, "no")
    frame.to_csv(path := tmp_path_factory.mktemp("terminal") / "table.csv", index=False)
    return path


@pytest.fixture(scope="module")
def result(table):
    """Twelve boosters at three tree counts each, and a linear model that is worse than nearly all of them."""
    grid = {
        "n_estimators": [10, 20, 40],
        "subsample": [1.0],
        "num_leaves": [6, 8, 12],
        "min_child_samples": [2, 3, 4, 5],
    }
    spaces = [search.Space("lightgbm", grid), search.Space("logistic", {"C": [1.0]})]
    return search.run(table, "y", space=spaces, out=table.parent / "my run", **QUICK)


def test_the_answer_comes_before_the_table(result):
    board = result.summary
    model, expected, threshold, report, command = printed("leaderboard", result.folder).split("\n\n")[0].splitlines()
    assert model.startswith("Recommended model: the winner, lightgbm with")
    assert all(f"{name}={value}" in model for name, value in board.candidates[0].params.items())
    assert f"expect f1 of about {board.expected['score']:.4f}" in expected
    assert threshold.startswith("Decision threshold (--cut)") and f"{result.model.cut:.4f}" in threshold
    assert report == f"Report: {result.folder / 'report.html'}"
    assert shlex.split(command)[4:6] == ["predict", str(result.folder)]


@pytest.mark.parametrize("ranking", [[], ["--metric", "tpr@5%fpr"], ["--cut", "0.9"]])
def test_the_next_command_predicts_at_the_threshold_that_is_shown(result, table, ranking, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "NEW.csv").write_bytes(table.read_bytes())
    text = printed("leaderboard", result.folder, *ranking)
    printed(*shlex.split(re.search(r"^Next.*?: python -m search (.*)", text, re.MULTILINE)[1]))
    threshold = float(re.search(r"probability of (\S+) or more", text)[1])
    found = pd.read_csv("predictions.csv")
    clear = found[(found.probability - threshold).abs() > 1e-4]
    assert list(clear.prediction != "no") == list(clear.probability > threshold)


def test_merged_runs_name_the_run_that_holds_the_winner(result, table, tmp_path):
    weak = search.run(table, "y", space=search.Space("logistic", {"C": [0.1]}), out=tmp_path, **QUICK)
    assert f"'{result.folder}' NEW.csv --model {result.winner.id}" in printed("leaderboard", weak.folder, result.folder)


def test_each_setting_has_one_row_and_each_family_is_shown(result):
    rows = result.leaderboard.reset_index()
    best_of_setting = rows.groupby(["param_num_leaves", "param_min_child_samples"])["rank"].min()
    (linear,) = rows[rows.family == "logistic"]["rank"]
    text = printed("leaderboard", result.folder)
    assert ranks_in(text) == [*sorted(best_of_setting)[:10], linear]
    assert "13 settings tried" in text and "37 candidates scored" in text
    assert ranks_in(printed("leaderboard", result.folder, "--top", 1)) == [1, linear]
    assert ranks_in(printed("leaderboard", result.folder, "--all")) == list(range(1, 38))
    assert len(list(csv.DictReader(io.StringIO(printed("leaderboard", result.folder, "--format", "csv"))))) == 37
    assert json.loads(printed("leaderboard", result.folder, "--format", "json"))["recipes"] == 13


@pytest.mark.parametrize("width", [40, 60, 80, 120])
def test_a_terminals_table_fits_and_keeps_its_rows_and_scores(result, width):
    text = as_table(result.summary, 10, width=width)
    assert max(map(wcwidth.width, text.splitlines())) <= width
    assert ranks_in(text) == ranks_in(as_table(result.summary, 10))
    assert re.search(rf"^1 +{result.winner.id[:8]} +lightgbm +{result.winner.score:.4f}", text, re.MULTILINE)
    assert "Shortened to fit" in text


def test_wide_characters_count_as_two_columns():
    assert fitted([["name", "note"], ["離離離", "x" * 20]], 20) == ["name    note", "離離離  xxxxxxxxx..."]


def test_piped_output_is_whole_whatever_the_width(result, monkeypatch):
    whole = printed("leaderboard", result.folder)
    monkeypatch.setenv("COLUMNS", "40")
    assert printed("leaderboard", result.folder) == whole
    assert result.winner.id in whole and "predict_us" in whole and "..." not in whole


def test_a_regression_won_by_logistic_is_called_ridge(table, tmp_path):
    frame = pd.read_csv(table).assign(y=lambda frame: frame.a + frame.b)
    text = repr(search.run(frame, "y", space=search.Space("logistic", {"C": [1.0, 2.0]}), out=tmp_path, **QUICK))
    assert "the winner, ridge regression (the logistic family)" in text and "threshold" not in text
    assert all("ridge" in line for line in text.splitlines() if "logistic" in line)


def test_a_terminal_gets_a_bar_and_a_pipe_gets_lines(cli, table, space_file, tmp_path):
    space = space_file("lightgbm", n_estimators=[5, 10], num_leaves=[4, 6])
    arguments = ["run", table, "--target", "y", "--space", space, "--folds", 2, "--cpus", 1]
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 70, 0, 0))
    options = {"stdout": theirs, "stderr": theirs, "cwd": tmp_path, "env": {"COLUMNS": ""}}
    with cli.start(*arguments, "--out", "a", **options) as process, open(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        written = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := terminal.read(4096):
                written += chunk
    assert process.returncode == 0
    screen = written.decode().replace("\r\n", "\n")
    bars = re.findall(r"\r( *\d+%\|[^\r\n]*)", screen)
    assert any("tried" in bar or "left" in bar for bar in bars) and max(map(len, bars)) < 70
    after = screen.rpartition("\r")[2]
    assert after.startswith("\nRecommended model") and max(map(wcwidth.width, after.splitlines())) <= 70
    assert "\x1b" not in screen and r"[red]{bar}離\x1b[2J" in after

    piped = cli(*arguments, "--out", tmp_path / "b").stderr
    assert re.search(r"^\d+ s: \d settings? tried", piped, re.MULTILINE) and "%|" not in piped


def test_a_jobs_log_gives_submit_its_progress_and_other_lines_stay_text():
    progress = Progress(12.0, 48.0, 0.2, 3, 9, 1, 0, "best 0.9000 by lightgbm", 4, True)
    line = progress.to_log_line()
    assert line.startswith("12 s: 3 settings tried") and Progress.from_log_line(line) == progress
    assert Progress.from_log_line(one_line(f"Left out: {line}")) is None
    assert Progress.from_log_line("a library's own\t[1, 2]") is None


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_for_every_argument(command):
    assert "--help" in printed(command, "--help")
    import_module(f"search.cli.{command}").arguments(parser := Parser())
    assert [action.dest for action in parser._actions if not action.help] == []
