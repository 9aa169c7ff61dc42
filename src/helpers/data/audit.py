"""Open every image once, to find the broken ones, the blank ones and the copies."""

import hashlib
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from PIL import Image

from helpers.data import copies, pixels
from helpers.data.cells import digest
from helpers.data.files import Stamps, Store
from helpers.errors import UserError
from helpers.fingerprint import code, versions
from helpers.progress import progress
from helpers.storage import atomic, cache_home

BATCH = 64
FEWEST_COLOURS, FAINTEST = 9, 6.0
_COLUMNS = ["path", "digest", "problem", "featureless", "level", "detail"]


def inspect(store: Store, stamps: Stamps) -> tuple[Store, pd.DataFrame]:
    """Return the store with its depth settled, and a row for each path.

    A row has either a ``problem``, or the ``digest`` of its pixels and the number of its
    ``original``, which its copies share. ``featureless`` says why an image shows no cell.
    The answer is kept until a file, or the code that reads it, changes.
    """
    readers = [
        code.syntax(file.read_bytes()).digest for file in sorted(Path(__file__).parent.glob("*.py"))
    ]
    key = hashlib.sha256(ascii((readers, versions(), store.root, stamps)).encode()).hexdigest()
    saved = cache_home() / "audits" / f"{key}.json"
    if not saved.exists():
        with atomic(saved) as scratch:
            scratch.write_text(_findings(store, stamps).to_json(orient="values"))
    table = pd.read_json(io.StringIO(saved.read_text()), dtype=False).reindex(columns=range(5))
    table = table.set_axis([*_COLUMNS[1:-1], "original"], axis=1).set_axis(list(stamps))
    bits = pixels.depth(table["level"].max()) if table["level"].notna().any() else None
    return replace(store, bits=bits), table.drop(columns="level").astype(object)


def _findings(store: Store, stamps: Stamps) -> pd.DataFrame:
    # Largest first, so that a whole-slide image is refused before the rest is read.
    table = _read(store, sorted(stamps, key=lambda path: stamps[path][:1], reverse=True), None)
    levels = table["level"].dropna()
    if len(levels):
        if levels.max() > 3 * levels.min():
            raise UserError(
                f"The glass has the value {levels.max():,.0f} in {levels.idxmax()} but "
                f"{levels.min():,.0f} in {levels.idxmin()}, so they may differ in depth or in "
                "exposure. Save the images with 8 bits, or take out those of one kind."
            )
        bits = pixels.depth(levels.max())
        again = list(levels.index[levels.map(pixels.depth) < bits])
        table = pd.concat([table.drop(again), _read(store, again, bits)])
    table = table.loc[list(stamps)]
    originals = copies.originals(np.array(table.pop("detail").tolist(), np.float32))
    return table.assign(original=originals)


def _read(store: Store, paths: list[str], bits: int | None) -> pd.DataFrame:
    def batch(start: int) -> list[dict[str, Any]]:
        return [_look(store, path, bits) for path in paths[start : start + BATCH]]

    starts = range(0, len(paths), BATCH)
    done = Parallel(-1, backend="threading", return_as="generator")(map(delayed(batch), starts))
    rows = [row for rows in progress(done, "Checking images", len(starts)) for row in rows]
    return pd.DataFrame(rows, columns=_COLUMNS).set_index("path")


def _look(store: Store, path: str, bits: int | None) -> dict[str, Any]:
    try:
        picture = store.picture(path)
    except OSError as error:
        cause = error.strerror or str(error)
        problem = cause if isinstance(error, pixels.Unusable) else f"broken: {cause}"
        return {"path": path, "problem": problem, "detail": copies.detail(np.empty((0, 0)))}
    level = None if picture.bits else picture.level
    image = picture.rgb(bits or pixels.depth(level or 0))
    found: dict[str, Any] = {"path": path, "digest": digest(image), "detail": copies.detail(image)}
    if why := _featureless(image, found["detail"]):
        return found | {"featureless": why, "detail": 0 * found["detail"]}
    return found | {"level": level}


def _featureless(image: np.ndarray, detail: np.ndarray) -> str | None:
    if min(image.shape[:2]) < copies.WAVES:
        return "blank" if (image == image[0, 0]).all() else None
    if np.abs(detail).max() < FAINTEST:
        return "blank"
    step = max(image.shape) // 48 + 1
    colours = Image.fromarray(image[::step, ::step]).getcolors(FEWEST_COLOURS - 1)
    return "a mask or a diagram: it has only a few colours" if colours else None


def settle(table: pd.DataFrame) -> pd.DataFrame:
    """Give a ``reason`` to identical images whose labels differ, and a ``group`` to the rest.

    A group joins a patient's cells and the copies of an image, and through a shared image, two
    patients. A training cell whose group reaches into the given test cells gets a reason too.
    """
    table = table.astype({"reason": object})
    usable = table[table["reason"].isna()]
    disputed = usable[usable.groupby("digest")["label"].transform("nunique") > 1]
    for _, same in disputed.groupby("digest"):
        labels = " and ".join(sorted(set(same["label"])))
        table.loc[same.index, "reason"] = f"the same image is labelled {labels}"
    # Roboflow keeps an image's name before this mark in each of its augmented copies.
    exported = table["label"].fillna("") + table["path"].str.extract(r"([^/]+)\.rf\.\w{32}\.")[0]
    table["group"] = copies.linked(table["digest"], table["original"], table["patient"], exported)
    rank = table["split"].map({"train": 0, "val": 1, "test": 2}).where(table["reason"].isna())
    leaking = rank < rank.groupby(table["group"]).transform("max")
    table.loc[leaking, "reason"] = "a copy of it, or of its patient's cells, is held out"
    return table
