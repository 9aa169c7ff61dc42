"""Load labelled cell images: the built-in ones, a published set, or your own."""

from helpers.data.cells import Cells
from helpers.data.download import fetch
from helpers.data.loading import load
from helpers.data.tasks import load_task

__all__ = ["Cells", "fetch", "load", "load_task"]
