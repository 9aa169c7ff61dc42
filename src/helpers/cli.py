"""The ``marrowbook`` command. Each subcommand imports what it needs, so that help is instant."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from helpers.errors import UserError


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
    fetch = commands.add_parser("fetch", help="download a data set into the data home")
    fetch.add_argument("name", metavar="NAME", help="pbc, bloodmnist, mll or all-idb2")
    init = commands.add_parser("init", help="copy the book's sources into a folder")
    init.add_argument("folder", metavar="DIR", type=Path)
    return parser


def _run(asked: argparse.Namespace) -> str:
    if asked.command == "fetch":
        from helpers.data import fetch

        return f"{asked.name} is in {fetch(asked.name)}"
    if asked.command == "init":
        from helpers.book.init import init

        init(asked.folder)
        return f"The book is in {asked.folder}. Run `marrowbook build` there."
    from helpers.book.build import build
    from helpers.book.chapters import find_root

    root, overrides = find_root(Path.cwd()), dict(asked.overrides)
    return f"Open {build(root, asked.profile, asked.data, asked.only, overrides, asked.out)}"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    try:
        print(_run(_parser().parse_args(arguments)))
    except (UserError, OSError) as error:
        print(f"marrowbook: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("marrowbook: stopped. Finished trials are kept.", file=sys.stderr)
        return 130
    return 0
