"""The compiled loop that trains every network of one shape.

The networks take turns in it. Stacking them as batched products helps only the smallest, and only a little, while
final fits and short folds would pay for idle slots.
"""

from functools import lru_cache

import numpy as np

from objectives.learners.mlp.runtime import tf
from objectives.learners.mlp.shape import Feed, Shape
from objectives.learners.mlp.step import Tensor, step
from objectives.learners.mlp.trainee import Trainee

MAX_LOOPS = 12


class Loop:
    """It has a session of its own, because TensorFlow frees what XLA compiled only when a session ends."""

    def __init__(self, shape: Shape) -> None:
        self.shape, self.feed = shape, Feed.blank(shape)
        examples = [np.int32(0), *np.zeros((4, shape.weights), np.float32), *self.feed]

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
        config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=-1)  # no pool
        config.device_count["GPU"] = 0
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        self._run = tf.compat.v1.Session(graph=graph, config=config).make_callable(outputs, inputs)
        self._run(*examples)  # compile now, so that no fit's clock counts it

    def advance(self, trainee: Trainee, epoch: int) -> None:
        """Train to the end of that epoch."""
        while steps := min(epoch * trainee.steps_per_epoch - trainee.step, self.shape.steps):
            trainee.fill(self.feed, steps)
            trainee.state = self._run(steps, *trainee.state, *self.feed)


@lru_cache(MAX_LOOPS)
def compiled(shape: Shape) -> Loop:
    return Loop(shape)
