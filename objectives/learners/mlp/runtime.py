"""TensorFlow, imported quietly and without Keras."""

import os
import sys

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

__all__ = ["tf"]
