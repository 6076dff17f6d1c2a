"""The examples that need no file."""

import re
import subprocess
import sys

import pytest


@pytest.fixture
def figure_of(pytestconfig):
    def run(name):
        printed = subprocess.check_output([sys.executable, pytestconfig.rootpath / "examples" / name, "2"], text=True)
        return lambda label: float(re.search(rf"{label}:? (\d+\.\d+)", printed.split("On new rows")[-1])[1])

    return run


def test_the_fraud_model_keeps_its_promises_on_all_payments(figure_of):
    figure = figure_of("fraud.py")
    assert figure("Next month") > 0.2
    assert figure("fpr") < 0.012 and figure("recall") > 0.2
    assert figure("Mean probability") == pytest.approx(figure("True share"), rel=0.25)


def test_the_premiums_pay_for_the_claims(figure_of):
    figure = figure_of("pricing.py")
    assert figure("new policies") == pytest.approx(1, abs=0.1)
    assert figure("90% interval") == pytest.approx(0.9, abs=0.03)
