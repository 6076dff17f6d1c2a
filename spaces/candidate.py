"""One value for every parameter."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

from spaces.annotations import Params


@dataclass(frozen=True)
class Candidate:
    """`params` is plain JSON and holds the [prepare] choices too. A recipe is a candidate without its stop."""

    family: str
    params: Params

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(json.dumps([self.family, self.params], sort_keys=True).encode()).hexdigest()[:16]

    def without(self, *names: str | None) -> "Candidate":
        return Candidate(self.family, {name: value for name, value in self.params.items() if name not in names})
