"""All that a page's outputs depend on: what can be foreseen, and what its run read."""

import hashlib
import json
import os
import re
import sys
from importlib.metadata import distributions

from helpers.book import chapters, pages
from helpers.book.chapters import Chapter
from helpers.fingerprint import reads
from helpers.storage import atomic, cache_home, data_home
from helpers.trials.cluster import code_version


def foreseen(chapter: Chapter) -> str:
    """A digest of the chapter's code and parameters, the software, and the files near at hand."""
    folder = chapter.source.parent
    code = [cell.source for cell in pages.code_cells(chapters.read_notebook(chapter.source))]
    modules = [file.read_text("utf-8", "replace") for file in sorted(folder.rglob("*.py"))]
    text = "\n".join([*code, *modules, repr(chapter.parameters)])
    strings = sorted(set(re.findall(r"""["']([^"'\n]+)["']""", text)))
    files = reads.state(folder), reads.named(strings, folder), data_home()
    variables = [(name, os.environ[name]) for name in strings if name in os.environ]
    software = sys.version, code_version(), sorted(f"{d.name} {d.version}" for d in distributions())
    return _digest(ascii((code, chapter.parameters, files, variables, software)))


def keep(before: str, read: reads.Reads) -> str:
    """Store a run's inputs, and return their name. They hold paths, so no page carries them."""
    content = json.dumps([before, read])
    with atomic(cache_home() / "pages" / _digest(content)) as scratch:
        scratch.write_text(content)
    return _digest(content)


def still_hold(name: str, chapter: Chapter) -> bool:
    """Whether a run of the chapter would now have the inputs that were stored under ``name``."""
    stored = cache_home() / "pages" / name
    if not stored.is_file():
        return False
    before, read = json.loads(stored.read_text())
    return before == foreseen(chapter) and reads.unchanged(read, chapter.source.parent)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
