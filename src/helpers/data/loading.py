"""Turn a name or a path into audited cells."""

import hashlib
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from helpers.data import audit, catalog, drawing, files, folders, labels
from helpers.data.cells import Cells, left_out
from helpers.data.download import how_to_get
from helpers.data.files import Store
from helpers.data.words import part_named
from helpers.errors import UserError
from helpers.storage import atomic, cache_home, data_home

# Unequal, as real classes are.
DRAWN_COUNTS = dict(zip(drawing.CLASSES, (48, 30, 45, 45, 45, 60, 24, 24, 54, 45), strict=True))
_SOURCES = {"label": "The labels come", "patient": "The patients come", "split": "The split comes"}


def load(data: str | Path, fine: bool = False) -> Cells:
    """Load a named set, or a folder, zip, labels CSV or BloodMNIST file.

    ``report()`` of the cells says what was read. What is ambiguous is refused.

    Parameters
    ----------
    data
        "drawn", "mll", "pbc", "all-idb2", "bloodmnist", or a path. A published set is recognised
        by its layout, wherever it lies. A path may end in the roles of its levels of folders, as
        in ``cells/{patient}/{label}``; the others are ``{split}`` and ``{other}``.
    fine
        Give PBC the eleven classes of its file names in place of its eight folders.
    """
    if data == "drawn":
        return _drawn()
    path, roles = locate(data)
    asked = data if isinstance(data, str) and data in catalog.SETS else ""
    cells = _bloodmnist(path) if path.suffix == ".npz" else _from_files(path, roles, asked)
    if fine and cells.name == "pbc":
        cells = _by_prefix(cells)
    if len(cells.classes) < 2:
        found = f"a single class, {cells.classes[0]}" if len(cells) else "no usable image"
        raise UserError(
            f"{data} has {found}, and a classifier needs two classes.{left_out(cells.skipped, 3)}"
        )
    return cells


def locate(data: str | Path) -> tuple[Path, tuple[str, ...]]:
    """The file or folder that a name or a path stands for, and the roles that it ends in."""
    if data in ("wbc-masks", "wbcatt"):
        raise UserError(f"{data} holds annotations, not classes of cells to learn from.")
    named = isinstance(data, str) and data in catalog.SETS
    path = data_home() / data if named else Path(data).expanduser().resolve()
    path, roles = folders.take_roles(path)
    if named and not any(path.glob("*")):
        raise UserError(f"{data} is not in the data home. {how_to_get(str(data))}")
    if not path.exists():
        raise UserError(f"{data} is neither a path nor one of {', '.join(list(catalog.SETS)[:5])}.")
    if path.is_dir() and not any(entry.is_dir() for entry in path.glob("[!.]*")):
        packed = [*path.glob("bloodmnist*.npz"), *path.glob("*.zip")]
        if packed and not any(f.suffix.lower() in files.IMAGE_ENDINGS for f in path.iterdir()):
            if len(packed) > 1 and not named:
                raise UserError(f"{data} holds several archives: name the one to use.")
            if not named and (beside := next(path.glob("*.[ct]sv"), None)):
                raise UserError(
                    f"{data} holds {beside.name} beside {packed[0].name}. Unpack the zip to use "
                    "the table, or give the zip's path to do without."
                )
            return max(packed, key=lambda file: file.stat().st_size), roles
    return path, roles


def _from_files(path: Path, roles: tuple[str, ...], asked: str) -> Cells:
    chosen = path.suffix.lower() in (*files.TABLE_ENDINGS, ".txt") and path.is_file()
    store = Store(path.parent if chosen else path)
    files.check_container(store.root)
    stamps = store.listing()
    images, others = files.sort_out(stamps)
    unread = pd.DataFrame({"path": list(others), "reason": list(others.values())}, dtype=object)
    if not images:
        raise UserError(f"{store.root} holds no {files.AN_IMAGE}.{left_out(unread, 3)}")
    lists = [n for n in stamps if n.endswith(".txt") and part_named(Path(n).stem)]
    tables = [name for name in stamps if name.lower().endswith(files.TABLE_ENDINGS)] + lists
    tables = [path.name] if chosen else tables
    sizes = {name: (stamps.get(name) or (0,))[0] for name in tables}
    reading = labels.read(store, images, sizes, roles, chosen)
    published = None if reading.from_table or roles else _published(store, images, reading, asked)
    table = reading.table.reset_index(names="path")
    if published:
        table["label"] = [catalog.published_label(published, name) for name in table["path"]]
        table["reason"] = table["label"].isna().map({True: f"not a file of {published}"})
        reading.sources["label"] = f"the file names of the published set {published}"
    elif reading.doubt:
        raise UserError(" ".join([reading.doubt, *reading.notes]) + left_out(unread, 3))

    labelled = table.loc[table["reason"].isna(), "path"]
    store, found = audit.inspect(store, {name: stamps[name] for name in labelled})
    # Among photographs, a flat image is no cell. A set of nothing else is taken as it is.
    if (found["featureless"].isna() & found["problem"].isna()).any():
        found["problem"] = found["problem"].fillna(found["featureless"])
    table = table.join(found, on="path").astype({"reason": object})
    table["reason"] = table["reason"].fillna(table["problem"])
    table["key"], table["stamp"] = table["path"], [hash(stamps.get(p, ())) for p in table["path"]]
    # A user's folder that is only called "pbc" must not pass for the published set.
    name = store.root.stem + " (own cells)" * (store.root.stem in catalog.SETS)
    notes = [f"{_SOURCES[role]} from {source}." for role, source in reading.sources.items()]
    notes += [f"Files of more than 8 bits are read as {store.bits} bits."] * bool(store.bits)
    cells = _assemble(published or name, table.sort_values("path"), store, unread)
    return replace(cells, notes=(*notes, *(() if published else reading.notes)))


def _published(store: Store, images: list[str], reading: labels.Reading, asked: str) -> str | None:
    """The published set that these files are, by their names and the size of their images."""
    name = catalog.recognise(images, asked)
    if name is None or (name == "all-idb2" and not asked and reading.table["label"].nunique() > 1):
        return None
    side = 0
    for path in images[:: len(images) // 3 + 1]:
        with suppress(OSError):  # the audit names a broken file
            side = max(side, *store.picture(path).colours.shape[:2])
    if side <= 1.2 * catalog.SETS[name].side:
        return name
    if asked or reading.doubt:
        raise UserError(
            f"These files are named as in {name}, but have {side:,} pixels a side, not "
            f"{catalog.SETS[name].side}. If they are whole fields, as in ALL-IDB1, crop each cell "
            "into an image of its own. Then label them by folders or with a CSV."
        )
    return None


def _assemble(name: str, table: pd.DataFrame, source: object, unread: pd.DataFrame) -> Cells:
    table = audit.settle(table).rename(columns={"path": "id"})
    usable, columns = table["reason"].isna(), ["id", "label", "group", "digest", "key"]
    kept = table[usable].filter([*columns, "patient", "split", "original", "stamp"])
    skipped = table.loc[~usable, ["id", "reason"]].set_axis(["path", "reason"], axis=1)
    names = catalog.SETS[name].names if name in catalog.SETS else {}
    skipped = pd.concat([skipped, unread], ignore_index=True)
    return Cells(name, kept.reset_index(drop=True), source, names, skipped)


def _by_prefix(cells: Cells) -> Cells:
    prefixes = cells.table["id"].str.extract(r"([A-Z]+)_[^/]*$")[0]
    table = cells.table.rename(columns={"id": "path"}).assign(label=prefixes)
    vague = prefixes.isin(["IG", "NEUTROPHIL"])
    table["reason"] = vague.map({True: "its name gives no finer class"})
    return replace(_assemble("pbc", table, cells.source, cells.skipped), notes=cells.notes)


def _bloodmnist(path: Path) -> Cells:
    parts, codes = ("train", "val", "test"), np.array(list(catalog.PBC_FOLDERS.values()))
    if not path.name.lower().startswith("bloodmnist"):  # all MedMNIST files look alike inside
        raise UserError(
            f"{path.name} is not named as a BloodMNIST file is, and no other .npz is read. "
            "Rename it if it is one; otherwise save its images in a folder for each class."
        )
    try:
        with np.load(path) as arrays:
            targets = {part: codes[arrays[f"{part}_labels"].ravel()] for part in parts}
            images = np.concatenate([arrays[f"{part}_images"] for part in parts])
        images.flags.writeable = False
        ids = [f"{part}/{i}" for part in parts for i in range(len(targets[part]))]
        cells = Cells.from_arrays(images, np.concatenate(list(targets.values())), ids)
    except (LookupError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path.name} is not a BloodMNIST file ({error}).") from error
    table = cells.table.rename(columns={"id": "path", "group": "original"})
    table = table.assign(split=[name.split("/")[0] for name in ids], patient=None, reason=None)
    notes = ("The labels and the split come from the published set bloodmnist.",)
    return replace(_assemble("bloodmnist", table, images, cells.skipped), notes=notes)


@cache
def _drawn() -> Cells:
    plan = [(label, seed) for label, count in DRAWN_COUNTS.items() for seed in range(count)]
    code = (
        Path(drawing.__file__).read_bytes()
        + ascii((plan, np.__version__, cv2.__version__)).encode()
    )
    saved = cache_home() / "drawn" / f"{hashlib.sha256(code).hexdigest()}.npy"
    if not saved.exists():
        with atomic(saved) as scratch, scratch.open("wb") as file:
            np.save(file, [drawing.draw(label, seed).image for label, seed in plan])
    images = np.load(saved)
    images.flags.writeable = False
    ids = [f"{label}_{seed:03}" for label, seed in plan]
    return Cells.from_arrays(images, [label for label, _ in plan], ids, None, "drawn", catalog.MLL)
