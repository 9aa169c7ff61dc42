"""Turn a name or a path into audited cells."""

import hashlib
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from helpers import drawing
from helpers.data import audit, catalog, labels
from helpers.data.cells import Cells, digest
from helpers.data.download import how_to_get
from helpers.data.files import IMAGE_ENDINGS, Store
from helpers.errors import UserError
from helpers.storage import atomic, cache_home, data_home

# Unequal, as real classes are.
DRAWN_COUNTS = dict(zip(drawing.CLASSES, (48, 30, 45, 45, 45, 60, 24, 24, 54, 45), strict=True))
CLUTTER = ("thumbs.db", "desktop.ini", ".csv", ".tsv", ".txt", ".md", ".zip", "license")
NOT_AN_IMAGE = "not a JPEG, PNG, TIFF or BMP file"


def load(data: str | Path, fine: bool = False) -> Cells:
    """Load a named set, or a folder, zip, labels CSV or BloodMNIST file.

    Parameters
    ----------
    data
        "drawn", "mll", "pbc", "all-idb2", "bloodmnist", or a path. A published set is recognised
        by its layout, wherever it lies.
    fine
        Give PBC the eleven classes of its file names in place of its eight folders.
    """
    if data == "drawn":
        return _drawn()
    path = locate(data)
    cells = _bloodmnist(path) if path.suffix == ".npz" else _from_files(path)
    if fine and cells.name == "pbc":
        cells = _by_prefix(cells)
    if len(cells.classes) < 2:
        found = f"a single class, {cells.classes[0]}" if len(cells) else "no usable image"
        first = "".join(f" ({path}: {why})" for path, why in cells.skipped.to_numpy()[:1])
        raise UserError(f"{data} has {found}{first}, and a classifier needs two classes.")
    return cells


def locate(data: str | Path) -> Path:
    """The file or folder that a name or a path stands for."""
    if data in ("wbc-masks", "wbcatt"):
        raise UserError(f"{data} holds annotations, not classes of cells to learn from.")
    named = isinstance(data, str) and data in catalog.SETS
    path = data_home() / data if named else Path(data).expanduser().resolve()
    if named and not any(path.glob("*")):
        raise UserError(f"{data} is not in the data home. {how_to_get(str(data))}")
    if not path.exists():
        raise UserError(f"{data} is neither a path nor one of {', '.join(list(catalog.SETS)[:5])}.")
    if path.is_dir() and not any(entry.is_dir() for entry in path.glob("[!.]*")):
        packed = [*path.glob("bloodmnist*.npz"), *path.glob("*.zip")]
        if packed and not any(f.suffix.lower() in IMAGE_ENDINGS for f in path.iterdir()):
            if len(packed) > 1 and not named:
                raise UserError(f"{data} holds several archives: name the one to use.")
            return max(packed, key=lambda file: file.stat().st_size)
    return path


def _from_files(path: Path) -> Cells:
    is_table = path.suffix.lower() in (".csv", ".tsv", ".txt") and path.is_file()
    if path.is_file() and not is_table and not zipfile.is_zipfile(path):
        raise UserError(f"{path.name} is not a folder, a zip or a labels CSV.")
    store = Store(path.parent if is_table else path)
    stamps = store.listing()
    images = [name for name in stamps if name.lower().endswith(IMAGE_ENDINGS)]
    if not images:
        raise UserError(f"{store.root} holds no JPEG, PNG, TIFF or BMP image.")
    tables = (
        [path.name] if is_table else [n for n in stamps if n.lower().endswith((".csv", ".tsv"))]
    )
    published = catalog.recognise(images)
    table = labels.from_tables(store, tables, images)
    if table is None and is_table:
        raise UserError(f"No line of {path.name} has the headings file and label.")
    if table is None and published:
        table = pd.DataFrame({"path": images})
        table["label"] = [catalog.published_label(published, name) for name in images]
        table["reason"] = table["label"].isna().map({True: f"not a file of {published}"})
    elif table is None:
        table = labels.from_folders(images)
    else:
        published = None
    table = table.reindex(columns=["path", "label", "patient", "reason"]).astype(object)

    labelled = table["reason"].isna()
    findings = audit.inspect(store, {name: stamps[name] for name in table.loc[labelled, "path"]})
    table["digest"] = None
    if labelled.any():
        table.loc[labelled, ["digest", "reason"]] = [findings[p] for p in table["path"][labelled]]
    others = [name for name in stamps if not name.lower().endswith(IMAGE_ENDINGS + CLUTTER)]
    unread = pd.DataFrame({"path": others, "reason": NOT_AN_IMAGE})
    table = pd.concat([table.assign(key=table["path"]), unread], ignore_index=True)
    return _assemble(published, store.root.stem, table, store)


def _assemble(published: str | None, folder: str, table: pd.DataFrame, source: object) -> Cells:
    table = audit.settle_copies(table)
    usable = table["reason"].isna()
    kept = table[usable].rename(columns={"path": "id"})[["id", "label", "group", "digest", "key"]]
    skipped = table.loc[~usable, ["path", "reason"]].reset_index(drop=True)
    # A user's folder that is only called "pbc" must not pass for the published set.
    name = published or (f"{folder} (own cells)" if folder in catalog.SETS else folder)
    names = catalog.SETS[published].names if published else {}
    return Cells(name, kept.reset_index(drop=True), source, names, skipped)


def _by_prefix(cells: Cells) -> Cells:
    prefixes = cells.table["id"].str.extract(r"([A-Z]+)_[^/]*$")[0]
    table = cells.table.rename(columns={"id": "path"}).assign(label=prefixes, patient=None)
    vague = prefixes.isin(["IG", "NEUTROPHIL"])
    table["reason"] = vague.map({True: "its name gives no finer class"})
    fine = _assemble("pbc", "", table, cells.source)
    return replace(fine, skipped=pd.concat([cells.skipped, fine.skipped], ignore_index=True))


def _bloodmnist(path: Path) -> Cells:
    parts, codes = ("train", "val", "test"), np.array(list(catalog.PBC_FOLDERS.values()))
    try:
        with np.load(path) as arrays:
            images = np.concatenate([arrays[f"{part}_images"] for part in parts])
            targets = {part: codes[arrays[f"{part}_labels"].ravel()] for part in parts}
    except (KeyError, IndexError, ValueError, zipfile.BadZipFile) as error:
        raise UserError(f"{path.name} is not a BloodMNIST file ({error}).") from error
    rows = [(f"{part}/{i}", code) for part in parts for i, code in enumerate(targets[part])]
    table = pd.DataFrame(rows, columns=["path", "label"]).assign(
        digest=[digest(image) for image in images],
        key=range(len(images)),
        patient=None,
        reason=None,
    )
    return _assemble("bloodmnist", "", table, images)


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
