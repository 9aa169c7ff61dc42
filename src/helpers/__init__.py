"""What the chapters of marrowbook share, and what has to be fast."""

import os
import platform
from types import ModuleType

from helpers import imported

imported.keep_track()

from helpers import quiet  # noqa: E402 (only now is its import tracked)

quiet.start()

os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Several trials may share one GPU, so none of them may claim all its memory.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# TensorFlow turns its faster convolutions on by itself only for the newest processors.
if platform.machine() in ("x86_64", "AMD64"):
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def __getattr__(name: str) -> ModuleType:
    """``from helpers import drawing`` is short for ``from helpers.data import drawing``."""
    if name != "drawing":
        raise AttributeError(f"module 'helpers' has no attribute {name!r}")
    from helpers.data import drawing

    return drawing
