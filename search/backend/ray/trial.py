"""A Ray Tune trial: a worker that lives for the whole search and takes task after task."""

import importlib
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import ray
from ray import tune

from search.backend.job import Runner, import_all

if TYPE_CHECKING:
    import numpy as np
    from ray.actor import ActorHandle


class CannotImport(Exception):
    """The node is at fault and not the task, which another node should get."""


class ImportWatch:
    """Notices when a library is wanted and fails to load. Trying each at the start would cost TensorFlow's seconds."""

    def __init__(self, libraries: Iterable[str]) -> None:
        self.libraries = set(libraries)
        self.wanted: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.wanted |= self.libraries & {name}

    def check(self) -> None:
        for name in [name for name in sorted(self.wanted) if name not in sys.modules]:
            try:
                importlib.import_module(name)
            except Exception as error:
                raise CannotImport(f"cannot import {name} ({str(error).strip()[:200]})") from None


class Trial(tune.Trainable):
    def step(self) -> dict[str, list["ActorHandle"]]:
        """Its only step tells where to send tasks. A trial for each candidate would cost more than most fits."""
        return {"actor": [ray.get_runtime_context().current_actor]}

    def import_libraries(self, modules: tuple[str, ...], libraries: tuple[str, ...]) -> None:
        self.imports = ImportWatch(libraries)
        if libraries:
            sys.meta_path.insert(0, self.imports)
        import_all(modules)
        self.imports.check()

    def load(self, job: tuple[bytes, list["np.ndarray"]]) -> tuple[str, int]:
        self.runner = Runner(*job)
        return ray.get_runtime_context().get_node_id(), os.getpid()

    def answer(self, task: bytes) -> bytes:
        answer = self.runner.answer(task)
        self.imports.check()
        return answer
