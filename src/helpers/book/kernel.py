"""An IPython extension with which a chapter's kernel reports the files that it reads."""

import json
import os
from pathlib import Path
from typing import Any

from helpers.fingerprint.reads import Watch
from helpers.storage import cache_home

REPORT = "MARROWBOOK_REPORT"  # the file to write after each cell


def load_ipython_extension(shell: Any) -> None:
    report = Path(os.environ.pop(REPORT))
    watch = Watch(cache_home(), Path(shell.ipython_dir)).__enter__()
    shell.events.register("post_run_cell", lambda _: report.write_text(json.dumps(watch.seen())))
