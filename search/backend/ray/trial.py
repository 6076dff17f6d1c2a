"""A Ray Tune trial: a worker that lives for the whole search and takes task after task."""

import os
from typing import Any

import ray
from ray import tune

from search.backend.job import Runner, import_all


class Trial(tune.Trainable):
    def step(self) -> dict[str, Any]:
        """Its only step tells where to send tasks. A trial for each candidate would cost more than most fits."""
        return {"actor": [ray.get_runtime_context().current_actor]}

    def load(self, job: tuple[bytes, list[Any]], modules: tuple[str, ...]) -> tuple[str, int]:
        import_all(modules)
        self.runner = Runner(*job)
        return ray.get_runtime_context().get_node_id(), os.getpid()

    def answer(self, task: bytes) -> bytes:
        return self.runner.answer(task)
