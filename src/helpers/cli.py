"""The ``marrowbook`` command. Each subcommand imports what it needs, so that help is instant."""

import argparse
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from helpers.errors import UserError, printable


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="marrowbook", description="A study book on blood and bone marrow cell classification."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    build = commands.add_parser("build", help="run the chapters and render the site")
    build.add_argument("--profile", default="quick", help="quick (the default), study or paper")
    build.add_argument("--data", metavar="NAME|PATH", help="cells to use in place of the profile's")
    build.add_argument(
        "--only", metavar="CHAPTER", action="append", default=[], help="such as 02-esn, esn or 2"
    )
    build.add_argument(
        "-p",
        dest="overrides",
        nargs=2,
        metavar=("NAME", "VALUE"),
        action="append",
        default=[],
        help="set a parameter in every chapter that has it",
    )
    build.add_argument("--out", metavar="DIR", type=Path, help="put the site in DIR/html")
    build.add_argument("--pdf", action="store_true", help="also print the book as one PDF")
    build.add_argument("--scheduler", metavar="ADDRESS", help="run the trials on this Dask cluster")
    build.add_argument(
        "--dry-run", action="store_true", help="list the trials, and which are cached"
    )
    build.add_argument("--rerun", action="store_true", help="use no cached page or trial")
    build.add_argument(
        "--keep",
        metavar="EXPERIMENT",
        action="append",
        default=[],
        help="record the study with this experiment as it stands, and render no site",
    )
    commands.add_parser("lab", help="open the notebooks in JupyterLab; further options go to it")
    train = commands.add_parser("train", help="fit a method to labelled cells, and save it")
    train.add_argument("method", metavar="METHOD", help="such as challenger or features-svm")
    train.add_argument("data", metavar="NAME|PATH", help="the labelled cells")
    train.add_argument("model", metavar="MODEL", type=Path, help="the file to write")
    label = commands.add_parser("label", help="name new cells with a saved model, and count them")
    label.add_argument("model", metavar="MODEL", type=Path, help="a saved model")
    label.add_argument("cells", metavar="PATH", type=Path, help="a folder or zip of images")
    label.add_argument("table", metavar="CSV", type=Path, help="the file to write")
    label.add_argument("--trust", action="store_true", help="run the model file's own code")
    for writer in (train, label):
        writer.add_argument("--force", action="store_true", help="replace the file if it exists")
    fetch = commands.add_parser("fetch", help="download a data set into the data home")
    fetch.add_argument("name", metavar="NAME", help="pbc, bloodmnist, mll or all-idb2")
    init = commands.add_parser("init", help="copy the book's sources into a folder")
    init.add_argument("folder", metavar="DIR", type=Path)
    init.add_argument("--student", action="store_true", help="leave out the exercises' solutions")
    return parser


def _build(asked: argparse.Namespace) -> str:
    from helpers.book import build, chapters, pdf

    root, overrides = chapters.find_root(Path.cwd()), dict(asked.overrides)
    if asked.dry_run:
        from helpers.book.plan import plan

        chosen = chapters.choose(chapters.read_chapters(root), asked.only)
        chosen = chapters.configure(chosen, asked.profile, asked.data, overrides)
        if asked.profile == "study" and not asked.data and not overrides:
            chosen = [study for chapter in chosen for study in chapters.studies(chapter).values()]
        return plan(chosen, build.environment(root, asked.rerun))
    options = asked.profile, asked.data, asked.only, overrides, asked.out, asked.scheduler
    if asked.pdf and asked.keep:
        raise UserError("--keep renders no site, so there is none for --pdf to print.")
    browser = pdf.find_browser() if asked.pdf else None
    front = build.build(root, *options, asked.rerun, asked.keep)
    return f"Open {pdf.write(front.parent, browser) if browser else front}"


def _lab(asked: argparse.Namespace) -> str:
    from helpers.book.chapters import find_root

    root = find_root(Path.cwd())
    # The whole folder is served, so that the package and the manual can be opened too.
    start = [f"--ServerApp.root_dir={root}", "--LabApp.default_url=/lab/tree/notebooks"]
    start.append("--ServerApp.allow_root=True")  # a container often has no other user
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # this Python's kernel, not one the user registered
    os.environ["MARROWBOOK_BOOK"] = str(root)
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", *start, *asked.further])


def _train(asked: argparse.Namespace) -> str:
    from helpers import data, saving
    from helpers.data import files, loading, tasks
    from helpers.data.cells import left_out
    from helpers.methods import METHODS

    if asked.method not in METHODS:
        raise UserError(f"There is no method {asked.method!r}; choose from {', '.join(METHODS)}.")
    source = loading.locate(asked.data)[0] if asked.data != "drawn" else None
    inside = source and (source.parent if source.suffix.lower() in files.TABLE_ENDINGS else source)
    read = (*files.IMAGE_ENDINGS, *files.TABLE_ENDINGS)
    _check_target(asked.model, asked.force, [source, inside], read)
    cells = data.load(asked.data)
    print(cells.report(), flush=True)
    held_out = (cells.parts != "train").sum()
    cells = tasks.drop_tiny(
        replace(cells[cells.parts == "train"], skipped=cells.skipped[:0]), "digest"
    )
    but = f", and not on the {held_out:,} that the split holds out" if held_out else ""
    print(f"Training on {len(cells):,} cells{but}.{left_out(cells.skipped)}", flush=True)
    saving.save(METHODS[asked.method]().fit(cells, cells.labels), asked.model)
    return f"The model is in {asked.model}"


def _label(asked: argparse.Namespace) -> str:
    from helpers import labelling, saving
    from helpers.data.cells import left_out
    from helpers.data.files import IMAGE_ENDINGS

    _check_target(asked.table, asked.force, [asked.model, asked.cells], IMAGE_ENDINGS)
    inside = asked.table.exists() and asked.table.resolve().is_relative_to(asked.cells.resolve())
    if inside and labelling.holds_a_persons_labels(asked.table, asked.cells):
        raise UserError(
            f"{asked.table} holds a person's labels of these cells. Choose another name."
        )
    table = labelling.label(saving.load(asked.model, asked.trust), asked.cells)
    labelling.write_csv(table, asked.table)
    skipped = table.loc[table["label"].isna(), ["file", "problem"]]
    count = labelling.differential(table).round(1).rename(index=lambda code: printable(str(code)))
    shown = count.reset_index().to_string(index=False)
    return f"{shown}{left_out(skipped)}\nThe labels are in {asked.table}"


def _check_target(
    path: Path, force: bool, inputs: Sequence[Path | None], read: tuple[str, ...]
) -> None:
    """Refuse, before any work, to write over an input, or a file in one that would be ``read``."""
    from helpers.storage import check_writable

    if path.exists():
        given = [
            source.expanduser() for source in inputs if source and source.expanduser().exists()
        ]
        around = [*path.absolute().parents, *path.resolve().parents] * (path.suffix.lower() in read)
        if any(place.samefile(source) for place in [path, *around] for source in given):
            raise UserError(f"{path} is an input of this command. Choose another name.")
    if path.is_dir() or (path.exists() and not force):
        raise UserError(f"{path} exists already. Choose another name, or add --force for a file.")
    check_writable(path)


def _fetch(asked: argparse.Namespace) -> str:
    from helpers.data import fetch

    return f"{asked.name} is in {fetch(asked.name)}"


def _init(asked: argparse.Namespace) -> str:
    from helpers.book.init import init

    init(asked.folder, asked.student)
    return f"The book is in {asked.folder}. Run `marrowbook build` there."


COMMANDS = {
    "build": _build,
    "lab": _lab,
    "train": _train,
    "label": _label,
    "fetch": _fetch,
    "init": _init,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    parser = _parser()
    asked, further = parser.parse_known_args(arguments)
    asked.further = further
    if further and asked.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(asked.further)}")
    try:
        print(COMMANDS[asked.command](asked))
    except (UserError, OSError) as error:
        lines = map(printable, f"marrowbook: {error}".split("\n"))
        print(*lines, sep="\n", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("marrowbook: stopped. Finished trials are kept.", file=sys.stderr)
        return 130
    return 0
