"""Read a user's CSV: find its headings, and the image that each row names."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath
from urllib.parse import unquote

import charset_normalizer
import pandas as pd

from helpers.data import columns
from helpers.data.files import IMAGE_ENDINGS, Store
from helpers.data.words import part_named, plain, tidy
from helpers.errors import UserError

HEAD, MOST_BYTES = 2**17, 2**28
_NUMBER = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?", re.I)
# Any bytes pass for Windows-1252. Real text in it has a few accents among plain letters.
_NOT_WESTERN = re.compile(r"[^\0-\x7f]{3}|[^\0-\x7fÀ-ÿ\xa0ŠšŽžŒœ°µ±²·«»‘’“”–—…€]|[²±][A-Za-z]")


@dataclass(frozen=True)
class Table:
    """``rows`` has ``path``, ``place``, ``found``, and any of label, patient and split."""

    name: str
    rows: pd.DataFrame
    headings: dict[str, str]
    #: For a table that `label` wrote, whether a person has changed one of its labels.
    corrected: bool | None


class Index:
    """The images, by each way in which a table might name them."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self.ends: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for path in paths:
            *folders, name = tidy(path).casefold().split("/")
            for last in (name, name.rpartition(".")[0]):
                self.whole[*folders, last].append(path)
                for start in range(len(folders) + 1):
                    self.ends[*folders[start:], last].append(path)

    def only(self, written: str, table: str, place: str) -> str | None:
        """The one image that an entry means, if any."""
        found = self.find(written, table)
        if len(found) > 1:
            both = f"{found[0]} or {found[1]}"
            raise UserError(f"{written} on {place} could be {both}: give its path.")
        return found[0] if found else None

    def find(self, written: str, table: str) -> list[str]:
        """The images that an entry can mean: the one beside the table, or the closest by path."""
        # Label Studio writes an address, with eight hex digits before the file's name.
        address = re.sub(r"(^|/)[0-9a-f]{8}-(?=[^/]*$)|^.*\?d=", r"\1", unquote(written))
        home = tuple(tidy(table).casefold().split("/")[:-1])
        for text in (written, address):
            parts = tuple(part for part in text.casefold().split("/") if part not in ("", "."))
            outer = (self.whole.get(parts[start:]) for start in range(1, len(parts)))
            found = (
                self.whole.get(home + parts)
                or self.ends.get(parts)
                or next(filter(None, outer), [])
            )
            if len(found) > 1:
                own = PurePosixPath(table)
                exact = [path for path in found if path == str(own.parent / text)]
                near = [
                    p for p in found if own.stem in p.split("/") or own.parent.name in p.split("/")
                ]
                return exact or near or found
            if found:
                return found
        # A whole path from another computer may have no folder in common with ours.
        return self.ends.get(parts[-1:], []) if re.match(r"/|\w:/", written) else []


def read(store: Store, name: str, size: int, index: Index) -> Table | None:
    """The table, or None if it says nothing of the images. Its first lines decide that."""
    with store.open(name) as file:
        head = file.read(HEAD).replace(b"\0", b"").decode("utf-8", "ignore")
    head = head if size <= HEAD else head[: max(head.rfind("\n"), head.rfind("\r"), 0)]
    layout = _find_headings(head, name)
    if layout is None:
        part = part_named(PurePosixPath(name).stem)
        if part and (listed := _listed(store, name, part, index)):
            return listed
        if not name.endswith(".txt") and any(ending in head.lower() for ending in IMAGE_ENDINGS):
            raise UserError(
                f"{name} lists images, but no line of it has the headings file and label: "
                "add them (and patient, if known), or move the table out of the folder."
            )
        return None
    sample = _parse(io.StringIO(head, newline=None), name, *layout)
    wanted = [
        bool(columns.kind(heading))
        or bool(re.match(columns.CHANCE, heading))
        or not any(map(_NUMBER.fullmatch, column))
        for heading, column in sample.items()
    ]
    if all(columns.kind(h) in ("file", "name") for h in sample.columns[wanted]):
        return None
    if size > MOST_BYTES:
        raise UserError(f"{name} is over 256 MB: keep only its file, label and patient columns.")
    with store.open(name) as file:
        table = _parse(_text(file.read(), name), name, *layout, wanted)
    return _interpret(table, name, index)


def _listed(store: Store, name: str, part: str, index: Index) -> Table | None:
    """A bare list of the images in one part of a split, such as ``test.txt``."""
    with store.open(name) as file:
        lines = [tidy(line).replace("\\", "/") for line in _text(file.read(MOST_BYTES), name)]
    rows = []
    for number, line in enumerate(lines, 1):
        # A class's number may follow the name.
        written = line if index.find(line, name) else line.rpartition(" ")[0]
        if path := index.only(written, name, place := f"line {number} of {name}"):
            rows.append((path, place))
    table = pd.DataFrame(rows, columns=["path", "place"]).assign(found=True, split=part)
    return Table(name, table, {"split": ""}, None) if rows else None


def _text(content: bytes, name: str) -> io.TextIOWrapper:
    text = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "cp1252", "utf_16"], threshold=1
    ).best()
    legacy = text and not text.encoding.startswith("utf") and _NOT_WESTERN.search(str(text))
    if not text or legacy or (text.encoding == "utf_16" and not text.bom and b"\0" not in content):
        raise UserError(f"{name} is in an encoding that is not known: save it as CSV UTF-8.")
    return io.TextIOWrapper(io.BytesIO(content), text.encoding)


def _rows(lines: Iterable[str], name: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        yield from ((reader.line_num, row) for row in reader)
    except csv.Error as error:
        raise UserError(f"{name} cannot be read at line {reader.line_num}: {error}.") from error


def _find_headings(head: str, name: str) -> tuple[str, int] | None:
    """The delimiter, and the number of rows above the headings."""
    best, layout = 0, None
    for delimiter in ",;\t|":
        lines = io.StringIO(head, newline=None)
        for above, (_, row) in enumerate(islice(_rows(lines, name, delimiter), 21)):
            kinds = {columns.kind(heading) for heading in _headings(row)} - {None}
            if len(row) > 1 and kinds & {"file", "name"} and len(kinds) > best:
                best, layout = len(kinds), (delimiter, above)
    return layout


def _headings(row: list[str]) -> list[str]:
    return [tidy(heading) or f"column {i}" for i, heading in enumerate(row, 1)]


def _parse(
    lines: Iterable[str], name: str, delimiter: str, above: int, wanted: list[bool] | None = None
) -> pd.DataFrame:
    """The ``wanted`` columns as text, indexed by line."""
    rows = islice(_rows(lines, name, delimiter), above, None)
    headings, cells = _headings(next(rows)[1]), {}
    places = [i for i, keep in enumerate(wanted or [True] * len(headings)) if keep]
    named = [i for i in places if columns.kind(headings[i])]
    for line, row in rows:
        kept = [row[i] if i < len(row) else "" for i in places]
        swallowed = any("\n" in row[i] and delimiter in row[i] for i in named if i < len(row))
        if wanted and (any(map(tidy, row[len(headings) :])) or swallowed):
            raise UserError(
                f"The row that ends on line {line} of {name} does not fit its headings. Look for "
                f"a quote that is not closed, or a {delimiter!r} in a value without quotes."
            )
        if any(map(tidy, kept)) and _headings(row) != headings:
            # An apostrophe before a sign only tells a spreadsheet that text follows.
            cells[line] = [re.sub(r"^'(?=[-=+@])", "", tidy(text)) for text in kept]
    headings = [headings[i] for i in places]
    return pd.DataFrame(list(cells.values()), list(cells), headings, dtype=str)


def _interpret(table: pd.DataFrame, name: str, index: Index) -> Table | None:
    if doubled := [h for h in table.columns[table.columns.duplicated()] if columns.kind(h)]:
        raise UserError(f"{name} has two columns called {doubled[0]}: rename one.")
    table = table.loc[:, ~table.columns.duplicated()]

    def fit(heading: str) -> tuple[bool, bool, float, float]:
        some = table[heading].iloc[:: len(table) // 200 + 1].str.replace("\\", "/")
        share = some.map(lambda written: len(index.find(written, name)) == 1).mean()
        known = any(index.find(written, name) for written in some)
        return known, columns.kind(heading) == "file", share, some.str.len().mean()

    fits = {h: fit(h) for h in table if columns.kind(h) in ("file", "name")} if len(table) else {}
    heading = max(fits, key=lambda h: fits[h], default=None)
    if heading is None or not any(fits[heading][:2]):
        return None
    table = table[table[heading] != ""]
    files = table[heading].str.replace(r"\.\w+$", "", regex=True)

    def names_file(column: str) -> bool:
        ends = table[column].str.replace(r"\.\w+$", "", regex=True)
        return column in fits and all(map(str.endswith, files, ends))

    rows, headings = columns.roles(table.drop(columns=list(filter(names_file, table))), name)
    if not headings or table.empty:
        return None
    rows["place"], paths = [f"line {line} of {name}" for line in rows.index], []
    for written, place in zip(table[heading].str.replace("\\", "/"), rows["place"], strict=True):
        path = index.only(written, name, place)
        paths.append((path or written, bool(path)))
    rows[["path", "found"]] = pd.DataFrame(paths, rows.index)
    return Table(name, rows, headings, _corrected(table, rows))


def _corrected(table: pd.DataFrame, rows: pd.DataFrame) -> bool | None:
    classes = {h: plain(m[1]) for h in table if (m := re.match(columns.CHANCE, h))}
    chances = table[list(classes)]
    if chances.empty or "label" not in rows:
        return None
    chances = chances.apply(lambda c: pd.to_numeric(c.str.replace(",", "."), errors="coerce"))
    said = rows["label"].dropna().map(lambda label: re.sub(r"\W", "", plain(label)))
    agrees = pd.DataFrame({h: said == re.sub(r"\W", "", code) for h, code in classes.items()})
    likeliest = chances.eq(chances.max(axis=1), axis=0).loc[said.index]
    return not (agrees & likeliest).any(axis=1).all()
