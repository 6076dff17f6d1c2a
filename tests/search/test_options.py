import pytest

from search.running.options import Options, parse_duration
from search.text import spreadsheet_cell
from spaces import InputError


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("10m", 600), ("1.5h", 5400), ("1h 30min", 5400), (45, 45)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "-5s", "5ms", "m", "1,5h", "inf", "1e3"])
def test_what_is_no_duration(text):
    with pytest.raises(InputError, match="90s"):
        parse_duration(text)


def test_a_config_file_is_read_from_its_own_folder_and_overridden(tmp_path):
    (tmp_path / "mine.toml").touch()
    text = 'data = "t.csv"\r\ntarget = 10\r\norder-by = "día"\r\ndrop = "id"\r\n'
    text += 'space = ["mine.toml", "mlp"]\r\nfolds = 3\r\n'
    (tmp_path / "config.toml").write_bytes(text.encode("utf-8-sig"))
    spaces = (str(tmp_path / "mine.toml"), "mlp")
    assert Options.of({"config": tmp_path / "config.toml", "folds": "4", "seed": None}) == Options(
        data=str(tmp_path / "t.csv"), target="10", order_by="día", drop=("id",), space=spaces, folds=4
    )


def test_a_misspelt_option_names_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'folds'"):
        Options.of({"fold": 3})


@pytest.mark.parametrize(
    ("text", "cell"),
    [("=A1", "'=A1"), (" +cmd|x", "' +cmd|x"), ("@x", "'@x"), ("-1.5", "-1.5"), ("+", "+"), ("\t=1", "'\\t=1")],
)
def test_text_cannot_become_a_formula(text, cell):
    assert spreadsheet_cell(text) == cell
