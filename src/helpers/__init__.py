"""What the chapters of marrowbook share, and what has to be fast."""

import os
import time

IMPORTED_AT = time.time()

os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Several trials may share one GPU, so none of them may claim all its memory.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
