"""TensorFlow, imported quietly, without Keras and on one thread."""

import os
import sys
from contextlib import suppress

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN announces itself on standard error whatever the log level, and compiled loops do not use it.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

# TensorFlow ends its import by loading all of Keras, unless that fails. Training has no use for it, and a later
# `import keras` works as usual.
EAGER_KERAS = "keras.src.optimizers"
sys.modules.setdefault(EAGER_KERAS, None)  # type: ignore[arg-type]
try:
    import tensorflow as tf
finally:
    if sys.modules[EAGER_KERAS] is None:
        del sys.modules[EAGER_KERAS]

# XLA computes on the process's one pool, whatever a session asks for. These matrices gain little from a second thread.
with suppress(RuntimeError):  # a program that has already run TensorFlow keeps the pool it made
    tf.config.threading.set_intra_op_parallelism_threads(1)

__all__ = ["tf"]
