"""Open every image once, to find the broken ones and the copies."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from helpers.data import files
from helpers.data.cells import digest
from helpers.errors import UserError
from helpers.progress import progress
from helpers.storage import atomic, cache_home

BATCH = 64


def inspect(store: files.Store, stamps: dict[str, tuple[int, ...]]) -> dict[str, list[str | None]]:
    """Map each path to its pixels' digest and what is wrong with it; one of the two is None.

    The answer is kept until a file, or the code that decodes it, changes.
    """
    decoder = Path(files.__file__).read_bytes()
    key = hashlib.sha256(decoder + ascii((store.root, stamps)).encode()).hexdigest()
    saved = cache_home() / "audits" / f"{key}.json"
    if saved.exists():
        return json.loads(saved.read_text())
    # Largest first, so that a whole-slide image is refused before the rest is read.
    paths = sorted(stamps, key=lambda path: stamps[path][:1], reverse=True)
    batches = [paths[start : start + BATCH] for start in range(0, len(paths), BATCH)]
    jobs = Parallel(-1, backend="threading", return_as="generator")
    done = jobs(delayed(_inspect)(store, batch) for batch in batches)
    findings: dict[str, list[str | None]] = {}
    for found in progress(done, "Checking images", len(batches)):
        findings |= found
    with atomic(saved) as scratch:
        scratch.write_text(json.dumps(findings))
    return findings


def _inspect(store: files.Store, paths: list[str]) -> dict[str, list[str | None]]:
    findings: dict[str, list[str | None]] = {}
    for path in paths:
        try:
            findings[path] = [digest(store[path]), None]
        except UserError:
            raise
        except files.DECODING_ERRORS as error:
            findings[path] = [None, f"broken: {getattr(error, 'strerror', None) or error}"]
    return findings


def settle_copies(table: pd.DataFrame) -> pd.DataFrame:
    """Give a ``reason`` to identical images whose labels differ, and a ``group`` to the rest.

    A group joins a patient's cells and the copies of an image, and through a shared image, two
    patients. Of rows that name one file twice, the first stays.
    """
    usable = table[table["reason"].isna()]
    disputed = usable[usable.groupby("digest")["label"].transform("nunique") > 1]
    table = table.astype({"reason": object})
    for _, copies in disputed.groupby("digest"):
        labels = " and ".join(sorted(set(copies["label"])))
        table.loc[copies.index, "reason"] = f"the same image is labelled {labels}"
    images = pd.factorize(table["digest"].fillna(table["path"]))[0]
    patients = pd.factorize(table["patient"])[0]
    known, nodes = patients >= 0, 2 * len(table)
    links = (np.ones(known.sum()), (images[known], len(table) + patients[known]))
    groups = connected_components(coo_array(links, shape=(nodes, nodes)), directed=False)[1]
    return table.assign(group=groups[images]).drop_duplicates(["path", "reason"])
