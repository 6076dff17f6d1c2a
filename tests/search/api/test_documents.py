"""The Python that users are shown is run as it stands."""

import re
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient


@pytest.fixture(autouse=True)
def importable(monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_a_pages_code_runs(page, tmp_path, pytestconfig):
    file = pytestconfig.rootpath / page
    blocks = re.findall(r"^```python\n(.*?)^```", file.read_text(), re.M | re.S)
    assert blocks
    (tmp_path / "page.py").write_text("\n".join(blocks))
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def test_the_notebook_runs_with_a_bar_and_a_table_and_nothing_in_red(tmp_path, pytestconfig, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(pytestconfig.rootpath / "examples/quickstart.ipynb", as_version=4)
    client, sent = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}), []
    process = client.process_message
    client.process_message = lambda message, *at: sent.append(str(message["content"])) or process(message, *at)
    outputs = [output for cell in client.execute().cells for output in cell.get("outputs", [])]
    assert any("<progress value=" in message for message in sent)
    assert any("On new rows, expect" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
