"""Worker processes that end when the process that started them does."""

import os
import threading
import time
from typing import Any

import joblib


def pool(size: int, generation: int = 0, **options: Any) -> joblib.Parallel:
    """joblib's workers. They are kept between calls, and replaced when ``generation`` changes."""
    return joblib.Parallel(size, initializer=follow, initargs=(os.getpid(), generation), **options)


def follow(parent: int, *_: object) -> None:
    """Make this process exit once ``parent`` has, however that was killed."""

    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
