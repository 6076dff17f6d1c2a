"""One step of Adam on one batch, with the arithmetic of Keras."""

from typing import Any

import numpy as np

from objectives.learners.mlp.runtime import tf
from objectives.learners.mlp.shape import Feed, Shape
from objectives.learners.mlp.trainee import BETA_1, EPSILON

Tensor = Any

# Each activation, and its slope from its input z and its value h.
ACTIVATIONS = {
    "relu": (tf.nn.relu, lambda z, h: tf.cast(z > 0, tf.float32)),
    "elu": (tf.nn.elu, lambda z, h: tf.minimum(h, 0) + 1),
    "silu": (lambda z: z * tf.sigmoid(z), lambda z, h: h + tf.sigmoid(z) * (1 - h)),
    "tanh": (tf.tanh, lambda z, h: 1 - h * h),
    "sigmoid": (tf.sigmoid, lambda z, h: h * (1 - h)),
}
# The slope of a row's loss in the last layer's output z: cross-entropy, or squared error.
ERRORS = {
    "binary": lambda z, y: tf.sigmoid(z) - y,
    "multiclass": lambda z, y: tf.nn.softmax(z) - y,
    "regression": lambda z, y: 2 * (z - y),
}


def step(shape: Shape, feed: Feed, index: Tensor, state: list[Tensor]) -> list[Tensor]:
    weights, first, second, average = state
    rows, schedule, key = (tf.gather(part, index) for part in (feed.rows, feed.schedule, feed.keys))
    per_row, step_size, averaging = tf.unstack(schedule)
    masks = dropout_masks(shape, key, feed.keep)
    gradient = _gradient(shape, weights, rows, per_row, masks, feed.l2)
    first += (gradient - first) * (1 - BETA_1)
    second += (gradient * gradient - second) * feed.forgetting
    if shape.scales:
        step_size *= tf.where(tf.range(shape.weights) < shape.weights - shape.scales, 1.0, feed.scale_rate)
    weights -= first * step_size / (tf.sqrt(second) + EPSILON)
    return [weights, first, second, average + (weights - average) * averaging]


def dropout_masks(shape: Shape, key: Tensor, keep: Tensor) -> list[Tensor]:
    """For each hidden layer, 0 or 1 / keep as (batch, width).

    Each is a hash of the step's key and the unit's position, which XLA fuses into the layer's own arithmetic.
    """
    masks, start = [], 0
    for layer, width in enumerate(shape.sizes[1:-1]):
        position = tf.reshape(tf.cast(tf.range(start, start + shape.batch * width), tf.uint32), [-1, width])
        start += shape.batch * width
        bits = position * np.uint32(0x9E3779B1) + key
        for shift, odd in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):  # MurmurHash3's mixing constants
            bits = tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, np.uint32(shift))) * np.uint32(odd)
        draw = tf.cast(tf.cast(tf.bitwise.right_shift(bits, np.uint32(8)), tf.int32), tf.float32)
        masks.append(tf.where(draw < keep[layer] * 2**24, 1 / keep[layer], 0.0))
    return masks


def _gradient(shape: Shape, weights: Tensor, rows: Tensor, per_row: Tensor, masks: list[Tensor], l2: Tensor) -> Tensor:
    """Back-propagation, written out because only the slope of the loss is needed, never its value."""
    activate, slope = ACTIVATIONS[shape.activation]
    x, y, row_weights = tf.split(rows, [shape.sizes[0], shape.sizes[-1], 1], axis=1)
    scales = weights[shape.weights - shape.scales :]
    kernels, inputs, slopes = [], [x * scales if shape.scales else x], []
    for layer, (start, height, width) in enumerate(shape.spans):
        end = start + height * width
        kernels.append(tf.reshape(weights[start:end], [height, width]))
        z = inputs[-1] @ kernels[-1] + weights[end : end + width]
        if layer < len(masks):
            hidden = activate(z)
            inputs.append(hidden * masks[layer])
            slopes.append(slope(z, hidden) * masks[layer])

    error = ERRORS[shape.task](z, y) * row_weights * per_row
    parts: list[Tensor] = []
    for layer, kernel in reversed(list(enumerate(kernels))):
        of_kernel = tf.matmul(inputs[layer] if layer else x, error, transpose_a=True)
        if shape.scales and not layer:
            # An input's scale multiplies its row of the kernel, so one product gives the slopes of both.
            parts.append(tf.reduce_sum(of_kernel * kernel, axis=1))
            of_kernel *= scales[:, None]
        parts = [tf.reshape(of_kernel + 2 * l2 * kernel, [-1]), tf.reduce_sum(error, axis=0), *parts]
        if layer:
            error = tf.matmul(error, kernel, transpose_b=True) * slopes[layer - 1]
    return tf.concat(parts, axis=0)
