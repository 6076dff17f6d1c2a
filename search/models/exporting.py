"""What an export adds to a model folder, so that it can be used and rebuilt with the model's library.

The exported script holds no second copy of how rows are read and prepared. It runs this release's own code, from a
wheel beside it, and only the call of each library's file is written out.
"""

import json
import textwrap
from pathlib import Path

from objectives.model.member import read_preparation
from objectives.model.model import ModelFolder, learner_of
from objectives.model.reproducing import reproducing_code, settings_of
from search.models.installing import WHEEL, write_requirements, write_wheel
from search.version import VERSION

SCRIPT = '''"""Predict with this folder's model, using its library's own file. foldsearch need not be installed.

    python predict.py rows.csv > predictions.csv

From Python, import `model` from this file, and call `model.predict(frame)` or `model.predict_proba(frame)`.

A library's file takes prepared numbers, not the table's cells, and its answer may have to be mapped back. The code
that does both is in {archive}, as it was in release {version}.
requirements.txt lists what it needs.
"""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE / "{archive}"))

from search.api.model import FittedModel
from search.models.standalone import print_predictions, with_library_files
{functions}

exported = with_library_files(HERE, {{{openers}}})
model = FittedModel(exported)

if __name__ == "__main__":
    print_predictions(exported, sys.argv[1:])
'''


def add_library_forms(path: Path, seed: int) -> None:
    """Give each member its library's file, its parameters and the code that builds it, and write the script."""
    folder = ModelFolder(path)
    schema = folder.schema
    for id_, candidate in folder.candidates.items():
        preparation = read_preparation(path / id_)
        levels = [schema.features[source].levels for source in preparation.sources]
        learner_of(candidate).export(path / id_, schema.task, levels)
        own = path if len(folder.candidates) == 1 else path / id_
        (own / "params.json").write_text(json.dumps(settings_of(candidate, schema), indent=1))
        (own / "reproduce.py").write_text(reproducing_code(candidate, schema, preparation, seed), encoding="utf-8")
    folder.record_checksums()
    (path / "predict.py").write_text(_script(folder))
    write_wheel(path / WHEEL)
    write_requirements(folder)


def _script(folder: ModelFolder) -> str:
    functions, openers = [], []
    for id_, candidate in folder.candidates.items():
        if body := learner_of(candidate).opening_code(folder.folder / id_, folder.schema.task):
            name = f"open_{candidate.family}_{id_[:8]}"
            functions.append(f"\n\ndef {name}(folder):\n{textwrap.indent(body, '    ')}")
            openers.append(f'"{id_}": {name}')
    return SCRIPT.format(archive=WHEEL, version=VERSION, functions="".join(functions), openers=", ".join(openers))
