"""Find each image's class from a user's folder names or labels CSV."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from pathlib import PurePosixPath

import charset_normalizer
import pandas as pd

from helpers.data.files import IMAGE_ENDINGS, Store
from helpers.errors import UserError

SPLIT_FOLDER = re.compile(r"(train(ing)?|test(ing)?|val(id(ation)?)?|dev)([ _-]?(set|data))?", re.I)
HEADINGS = {
    "file": r"(image|img|file|path|filename|filepath)(name|path|file|id)?",
    "label": r"(label|class|celltype|cellclass|category|type)(name|label)?",
    "patient": r"(patient|pat|subject|donor|case)(id|no|nr|number|code|name)?",
}


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def from_folders(paths: list[str]) -> pd.DataFrame:
    """Take as class the first folder in which the paths differ, passing over train/ and test/.

    Returns a row for each path, with a ``reason`` where it has no class.
    """
    folders = [
        [_tidy(part) for part in path.split("/")[:-1] if not SPLIT_FOLDER.fullmatch(part)]
        for path in paths
    ]
    depth = 0
    while len({parts[depth] for parts in folders if len(parts) > depth}) == 1:
        depth += 1
    rows = [
        {"label": parts[depth]} if len(parts) > depth else {"reason": "not in a class folder"}
        for parts in folders
    ]
    table = pd.DataFrame(rows, columns=["label", "reason"]).assign(path=paths)
    if table["label"].isna().all():
        raise UserError(
            "The images form a single class: put each class in a folder of its own, "
            "or add a labels CSV with the columns file and label."
        )
    return table


def read_table(content: bytes, name: str) -> pd.DataFrame | None:
    """Read a labels CSV into columns file, label, patient and line. None if it is another table."""
    text = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "cp1252", "utf_16"], threshold=1
    ).best()
    for delimiter in ",;\t|":
        lines = io.StringIO(str(text or ""), newline=None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for header in reader:
            columns = _columns(header)
            if columns["file"] and columns["label"]:
                if doubled := [role for role, found in columns.items() if len(found) > 1]:
                    both = " and ".join(header[i] for i in columns[doubled[0]])
                    raise UserError(
                        f"In {name}, {both} could each be the {doubled[0]}: rename one."
                    )
                # An apostrophe before a sign only tells a spreadsheet that text follows.
                rows = [
                    {
                        role: re.sub(r"^'(?=[-=+@])", "", _tidy("".join(row[at[0] : at[0] + 1])))
                        for role, at in columns.items()
                        if at
                    }
                    | {"line": reader.line_num}
                    for row in reader
                    if row != header
                ]
                table = pd.DataFrame(rows, columns=[*(r for r in columns if columns[r]), "line"])
                return table[table["file"] != ""]
            if reader.line_num > 20:
                break
    return None


def _columns(header: list[str]) -> dict[str, list[int]]:
    """Where each role's heading stands. The role's own name wins over its synonyms."""
    words = [re.sub(r"[\W_]", "", heading).lower() for heading in header]
    return {
        role: [i for i, word in enumerate(words) if word == role]
        or [i for i, word in enumerate(words) if re.fullmatch(pattern, word)]
        for role, pattern in HEADINGS.items()
    }


def from_tables(store: Store, tables: list[str], paths: list[str]) -> pd.DataFrame | None:
    """Label the images from those CSV files that are labels tables. None if none is.

    Returns a row for each image and for each missing file, with a ``reason`` where it is unusable.
    """
    by_name = defaultdict(list)
    for path in paths:
        file = PurePosixPath(_tidy(path).casefold())
        for key in (file.name, file.stem):
            by_name[key].append(path)
    rows, found = [], False
    for name in tables:
        content = store.read(name)
        table = read_table(content, name)
        if table is None:
            if any(ending.encode() in content.lower() for ending in IMAGE_ENDINGS):
                raise UserError(
                    f"{name} lists images, but no line of it has the headings file and label: "
                    "add them (and patient, if known), or move the table out of the folder."
                )
            continue
        found = True
        for row in table.to_dict("records"):
            place = f"line {row.pop('line')} of {name}"
            written = row.pop("file").replace("\\", "/")
            matches = _matches(written, name, by_name)
            if len(matches) > 1:
                raise UserError(
                    f"{written} on {place} could be {matches[0]} or {matches[1]}: give its path."
                )
            blank = [role for role in ("label", "patient") if row.get(role) == ""]
            if not matches:
                row["reason"] = f"named on {place}, but there is no such image"
            elif blank:
                row["reason"] = f"no {blank[0]} on {place}"
            rows.append(row | {"path": matches[0] if matches else written})
    if not found:
        return None
    listed = {row["path"] for row in rows}
    rows += [
        {"path": path, "reason": "not in the labels CSV"} for path in paths if path not in listed
    ]
    table = pd.DataFrame(rows, columns=["path", "label", "patient", "reason"], dtype=object)
    # "Blast" and "blast." are one class; "P7" and "p7", or "007" and "7.0", are one patient.
    labels = table["label"].dropna()
    plain = labels.map(lambda label: unicodedata.normalize("NFKC", label).casefold().rstrip("."))
    spelling = labels.groupby(plain).transform(lambda same: same.mode()[0])
    patients = table["patient"].dropna().map(lambda p: re.sub(r"^0+|\.0$", "", p.casefold()))
    return table.assign(label=spelling, patient=patients).sort_values("path", kind="stable")


def _matches(written: str, table: str, by_name: dict[str, list[str]]) -> list[str]:
    """The images that a CSV's entry can mean: the one beside the table, or the closest by path."""
    wanted = PurePosixPath(written.casefold())
    candidates = by_name.get(wanted.name, [])
    beside = PurePosixPath(table).parent / written
    if exact := [path for path in candidates if PurePosixPath(path) == beside]:
        return exact
    folders = wanted.parent.parts[::-1]
    fits = {}
    for path in candidates:
        own = PurePosixPath(_tidy(path).casefold()).parent.parts[::-1]
        if all(a == b for a, b in zip(folders, own, strict=False)):
            fits[path] = min(len(folders), len(own))
    return [path for path, shared in fits.items() if shared == max(fits.values())]
