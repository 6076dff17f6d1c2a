"""Saving and opening a model folder. The format is described in docs/run-folder.md."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from objectives.learners import learner_for
from objectives.learners.base import Learner
from objectives.model.drift import Reference
from objectives.model.intervals import ErrorBands, parse_level
from objectives.model.manifest import damaged, read_manifest
from objectives.model.member import Member, Trained
from objectives.table.schema import Schema
from objectives.table.texts import Texts
from spaces.annotations import JsonObject
from spaces.candidate import Candidate
from spaces.errors import InputError, nearest
from spaces.families import FAMILIES
from spaces.space import estimator_family

FORMAT = 2
MANIFEST = "model.json"
RECOMMENDED = "recommended"
"""This name stands for the model that is used unless another is asked for: the winner or the blend."""


@dataclass(frozen=True)
class Ensemble:
    """What stands under one name in a model folder."""

    weights: Mapping[str, float]
    """By candidate id."""
    cut: float | None
    errors: ErrorBands | None = field(default=None, compare=False)
    reference: Reference = field(default_factory=Reference, compare=False)

    @classmethod
    def from_json(cls, saved: JsonObject) -> "Ensemble":
        errors = ErrorBands.from_json(saved["errors"]) if saved.get("errors") else None
        return cls(saved["weights"], saved["cut"], errors, Reference.from_json(saved.get("reference", {})))


@dataclass(frozen=True)
class Model:
    schema: Schema
    members: tuple[Member, ...]
    cut: float | None
    """A binary row is called positive when its probability is at or above this."""
    metric: JsonObject
    """The `name` and fixed `cut` of the metric that it was chosen by."""
    errors: ErrorBands | None = None
    reference: Reference = field(default_factory=Reference)
    interval: float | None = None
    """If this is set, `columns` also gives an interval that covers this share of rows."""

    def with_texts(self, texts: Texts) -> "Model":
        """A model with free text can score only the rows whose texts it is given."""
        if not self.schema.text_columns:
            return self
        return replace(self, members=tuple(member.with_texts(texts) for member in self.members))

    def with_interval(self, given: str | float | None) -> "Model":
        if given is None:
            return self
        if self.schema.task != "regression":
            raise InputError(f"--interval applies to a regression, and this model is {self.schema.task}. Leave it out.")
        if self.errors is None:
            raise InputError(
                "--interval needs the model's out-of-fold errors, which were not kept with it. "
                "Export it again from its run, or search again with a larger --disk."
            )
        if (level := parse_level(given)) > self.errors.highest_level:
            raise InputError(
                f"The rows that scored this model support an interval of at most {100 * self.errors.highest_level:g}%. "
                "Give that or less to --interval."
            )
        return replace(self, interval=level)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """P(positive), class probabilities or predicted values, for rows in the schema's form."""
        if not len(x):
            return np.empty((0, len(self.schema.labels)) if self.schema.task == "multiclass" else 0)
        if len(self.members) == 1:
            return self.members[0].predict(x)
        return np.sum([member.weight * member.predict(x).astype(np.float64) for member in self.members], axis=0)

    def columns(self, x: np.ndarray, labels: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """`prediction`, in the user's own labels, and the probabilities. `labels` may give those another type."""
        scores = self.scores(x)
        labels = np.array(self.schema.labels, dtype=object) if labels is None else labels
        if self.schema.task == "regression":
            if self.errors is None or self.interval is None:
                return {"prediction": scores}
            low, high = self.errors.around(scores, self.interval, self.errors.factors(x))
            return {"prediction": scores, "low": low, "high": high}
        if self.schema.task == "binary":
            return {"prediction": labels[(scores >= np.float64(self.cut or 0)).astype(int)], "probability": scores}
        by_label = {f"probability_{label}": column for label, column in zip(self.schema.labels, scores.T, strict=True)}
        return {"prediction": labels[scores.argmax(axis=1)], **by_label}


def write_model(
    folder: Path,
    schema: Schema,
    metric: JsonObject,
    ensembles: Mapping[str, Ensemble],
    trained: Sequence[Trained],
    recommended: str = "winner",
) -> None:
    folder.mkdir()
    members = {}
    for member in trained:
        (own := folder / member.candidate.id).mkdir()
        for name, content in member.files.items():
            (own / name).write_bytes(content)
        checksums = {name: zlib.crc32(content) for name, content in member.files.items()}
        members[member.candidate.id] = {**asdict(member.candidate), "files": checksums}
    models = {name: asdict(ensemble) for name, ensemble in ensembles.items()}
    manifest = {"format": FORMAT, "metric": metric, "models": models, RECOMMENDED: recommended}
    manifest |= {"members": members, "schema": schema.to_json()}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


class ModelFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        manifest = read_manifest(folder / MANIFEST, FORMAT)
        try:
            self.schema, self.metric = Schema.from_json(manifest["schema"]), manifest["metric"]
            self.ensembles = {name: Ensemble.from_json(own) for name, own in manifest["models"].items()}
            self.recommended: str = manifest.get(RECOMMENDED, "winner")
            self.candidates = {id_: Candidate(own["family"], own["params"]) for id_, own in manifest["members"].items()}
            self.checksums = {id_: dict(own["files"]) for id_, own in manifest["members"].items()}
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise damaged(folder / MANIFEST, repr(error)) from None

    def resolve(self, name: str) -> str:
        return self.recommended if name == RECOMMENDED else name

    def load(self, name: str = RECOMMENDED, trust: bool = False) -> Model:
        name = self.resolve(name)
        if name not in self.ensembles:
            raise InputError(f"{self.folder} holds no model called '{name}'. {nearest(name, self.ensembles)}")
        try:
            members = tuple(self._member(id_, weight, trust) for id_, weight in self.ensembles[name].weights.items())
        except InputError:
            raise
        except Exception as error:  # each library has its own ways of refusing a file
            raise damaged(self.folder, repr(error)[:200]) from None
        ensemble = self.ensembles[name]
        return Model(self.schema, members, ensemble.cut, self.metric, ensemble.errors, ensemble.reference)

    def trained(self, id_: str) -> Trained:
        """A member's files, checked: some libraries crash on a truncated one."""
        candidate, files = self.candidates[id_], {}
        for name, checksum in self.checksums[id_].items():
            path = self.folder / candidate.id / Path(name).name
            if not path.is_file() or zlib.crc32(content := path.read_bytes()) != checksum:
                raise damaged(path, "it is not the file that was saved")
            files[path.name] = content
        return Trained(candidate, files)

    def record_checksums(self) -> None:
        """Accept the members' files as they now are, after an export has completed them."""
        manifest = read_manifest(self.folder / MANIFEST, FORMAT)
        for id_, checksums in self.checksums.items():
            checksums.update({name: zlib.crc32((self.folder / id_ / name).read_bytes()) for name in checksums})
            manifest["members"][id_]["files"] = checksums
        (self.folder / MANIFEST).write_text(json.dumps(manifest, indent=1))

    def _member(self, id_: str, weight: float, trust: bool) -> Member:
        candidate = self.trained(id_).candidate
        learner = learner_of(candidate)
        if learner.needs_trust and not trust:
            raise InputError(
                f"This model holds a Python estimator ({candidate.family}), and opening it runs code from the folder. "
                "If you trust whoever made it, add --trust."
            )
        return Member(candidate, weight, learner, self.folder / candidate.id, self.schema)


def learner_of(candidate: Candidate) -> Learner:
    return learner_for(FAMILIES.get(candidate.family) or estimator_family(candidate.family))
