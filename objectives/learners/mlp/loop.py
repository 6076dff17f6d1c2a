"""The compiled loop that trains a stack of networks."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from objectives.learners.mlp.runtime import tf
from objectives.learners.mlp.shape import Feed, Shape
from objectives.learners.mlp.step import Tensor, step
from objectives.learners.mlp.trainee import Trainee

MAX_LOOPS = 12


class Loop:
    """It has a session of its own, because that is the only way to free what XLA compiles or to bound its threads."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        examples = [np.int32(0), *self._blank_state(), *Feed.idle(shape)]

        @tf.function(jit_compile=True, autograph=False)
        def run(steps: Tensor, state: list[Tensor], feed: Feed) -> list[Tensor]:
            return tf.while_loop(
                lambda index, _: index < steps,
                lambda index, state: (index + 1, step(shape, feed, index, state)),
                (0, state),
            )[1]

        with tf.Graph().as_default() as graph:
            inputs = [tf.compat.v1.placeholder(example.dtype, example.shape) for example in examples]
            outputs = run(inputs[0], inputs[1:5], Feed(*inputs[5:]))
        # -1 runs it in the caller's thread. These matrices are too small to gain from a second.
        config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=-1)
        config.device_count["GPU"] = 0
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        self._run = tf.compat.v1.Session(graph=graph, config=config).make_callable(outputs, inputs)
        self._run(*examples)  # compile now, so that no fit's clock counts it

    def advance(self, trainees: Sequence[Trainee], epoch: int) -> None:
        """Train each to the end of that epoch."""
        feed, state = Feed.idle(self.shape), self._blank_state()
        for slot, trainee in enumerate(trainees):
            state[:, slot] = trainee.state
        while any(left := [epoch * trainee.steps_per_epoch - trainee.step for trainee in trainees]):
            for slot, trainee in enumerate(trainees):
                trainee.fill(feed, slot, min(left[slot], self.shape.steps))
            state = self._run(min(max(left), self.shape.steps), *state, *feed)
        for slot, trainee in enumerate(trainees):
            trainee.state = np.array([part[slot] for part in state])

    def _blank_state(self) -> np.ndarray:
        return np.zeros((4, self.shape.stack, self.shape.weights), np.float32)


@lru_cache(MAX_LOOPS)
def compiled(shape: Shape) -> Loop:
    return Loop(shape)
