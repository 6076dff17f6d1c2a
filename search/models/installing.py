"""What an export needs to be installed elsewhere: this release's code as a wheel, and a list of requirements."""

import base64
import hashlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from objectives.learners import PACKAGES
from objectives.model.model import ModelFolder, learner_of
from search.libraries import version_of
from search.version import VERSION

WHEEL_VERSION = f"{VERSION}+model"
"""No package index accepts a version with a plus, so pip can take this one only from the model's folder."""
WHEEL = f"foldsearch-{WHEEL_VERSION}-py3-none-any.whl"
OUR_PACKAGES = ("search", "objectives", "spaces")
HOW_TO_INSTALL = """\
# What this model needs in order to predict. Install it into a new environment of its own:
#
#     python -m venv env
#     env/bin/pip install --no-compile -r requirements.txt
#     env/bin/python -m search predict . rows.csv
#
# From Python: search.load(folder).model.predict([{"column": value, ...}])
"""
READING_TABLES = (
    "charset-normalizer>=3.3",
    "pandas>=3",
    "# Later releases are up to 50 MB larger.",
    'pyarrow>=20,<21; python_version < "3.14"',
    'pyarrow>=22,<23; python_version >= "3.14"',
    "python-calamine>=0.12",
)
CPU_XGBOOST = (
    "# The CPU build is hundreds of MB smaller, and would overwrite an xgboost that is already installed.",
    'xgboost-cpu=={0}; sys_platform == "linux"',
    'xgboost=={0}; sys_platform != "linux"',
)


def write_requirements(folder: ModelFolder) -> None:
    """The libraries that compute the predictions are pinned to the versions that are here."""
    lines = ["--find-links .", f"foldsearch=={WHEEL_VERSION}", *READING_TABLES]
    learners = list(map(learner_of, folder.candidates.values()))
    modules = {"numpy", *(module for learner in learners for module in learner.needed_to_predict)}
    for module in sorted(modules | {"sklearn"} if folder.schema.text_columns else modules):
        package, version = PACKAGES.get(module, module), version_of(module)
        lines += [line.format(version) for line in CPU_XGBOOST] if module == "xgboost" else [f"{package}=={version}"]
    if any(learner.needs_trust for learner in learners):
        lines.append("# Add any library that your own estimator imports.")
    (folder.folder / "requirements.txt").write_text(HOW_TO_INSTALL + "\n".join(lines) + "\n")


def write_wheel(path: Path) -> None:
    """It depends on nothing, so that the requirements alone say what is installed. It can also be imported as it is."""
    root, about = Path(__file__).parents[2], f"foldsearch-{WHEEL_VERSION}.dist-info"
    found = (file for package in OUR_PACKAGES for file in sorted((root / package).rglob("*")) if file.is_file())
    files = {file.relative_to(root).as_posix(): file.read_bytes() for file in found if "__pycache__" not in file.parts}
    files[f"{about}/METADATA"] = f"Metadata-Version: 2.1\nName: foldsearch\nVersion: {WHEEL_VERSION}\n".encode()
    files[f"{about}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: foldsearch\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    record = "".join(f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items())
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()
    with ZipFile(path, "w", ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
