"""Record a chapter's study in ``book/results``."""

import os
import platform
import subprocess
from pathlib import Path

import yaml

from helpers.book import execute, site
from helpers.book.chapters import Chapter
from helpers.fingerprint import versions
from helpers.study import RECORD_INTO


def record(
    chapter: Chapter, name: str, out: Path, scratch: Path, environment: dict[str, str]
) -> None:
    """Run the chapter to collect its tables, and keep them as the study called ``name``."""
    root, tables = chapter.source.parents[1], scratch / name
    tables.mkdir()
    origin = {
        "command": f"marrowbook build --profile study --only {chapter.name}",
        "commit": _commit(root),
        "parameters": chapter.parameters,
        "versions": {"python": platform.python_version()} | versions(),
        "hardware": f"{os.cpu_count()} cores, {_processor()}, {platform.system()}",
    }
    (tables / "run.yml").write_text(yaml.safe_dump(origin, sort_keys=False), encoding="utf-8")
    execute.execute(chapter, out, environment | {RECORD_INTO: str(tables)})
    (root / "book" / "results").mkdir(exist_ok=True)
    site.replace_folder(tables, root / "book" / "results" / name)


def _commit(root: Path) -> str:
    if not (root / ".git").exists():
        return "none"

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=root, text=True).strip()

    edited = git("status", "--porcelain", "src", "notebooks")
    return git("rev-parse", "HEAD") + (" with uncommitted changes" if edited else "")


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()
