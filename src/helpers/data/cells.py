"""A labelled set of cell images that reads an image only when it is asked for."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers.data import copies
from helpers.errors import UserError, printable
from helpers.images import check_image, resize


def digest(image: np.ndarray) -> str:
    """A name for an image's pixels, the same in whichever lossless format they were saved."""
    return hashlib.sha256(repr(image.shape).encode() + image.tobytes()).hexdigest()[:24]


class Source(ABC):
    """Where lazy cells get their images, which may have changed since they were loaded."""

    @abstractmethod
    def __getitem__(self, key: Any) -> np.ndarray: ...

    @abstractmethod
    def content(self, table: pd.DataFrame) -> object:
        """A value that changes whenever the image of one of these rows does."""


@dataclass(frozen=True, eq=False, repr=False)
class Cells:
    """Cells and their labels. ``cells[3]`` is an image; a slice, mask or index array is a subset.

    Attributes
    ----------
    name : str
        The set's name, or its folder's.
    table : pandas.DataFrame
        One row a cell: ``id``, ``label``, ``group``, ``digest``, and the ``key`` of its image in
        ``source``. Cells of one group (a patient, or copies of one image) never straddle a split.
        Cells from files also have a ``patient`` and a given ``split``, empty where unknown.
    names : dict
        The readable name of each class code, with related classes next to each other.
    skipped : pandas.DataFrame
        The ``path`` of each file left out, and the ``reason``.
    notes : tuple of str
        Where the labels, patients and split were found, and what was not used.
    """

    name: str
    table: pd.DataFrame
    source: Any
    names: Mapping[str, str] = field(default_factory=dict)
    skipped: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["path", "reason"]))
    notes: tuple[str, ...] = ()

    @classmethod
    def from_arrays(
        cls,
        images: np.ndarray | Sequence[np.ndarray],
        labels: ArrayLike,
        ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        name: str = "arrays",
        names: Mapping[str, str] | None = None,
    ) -> "Cells":
        """Hold a copy of images in memory. Without ``groups``, copies of an image form a group."""
        if isinstance(images, np.ndarray):
            images = _frozen(images)
        elif not isinstance(images, Cells):
            images = [_frozen(np.asarray(image)) for image in images]
        if pd.isna(np.asarray(labels, dtype=object)).any():
            raise UserError("Every image needs a label: leave out those that have none.")
        keys, digests = np.arange(len(images)), [digest(image) for image in images]
        if groups is None:
            details = np.array([copies.detail(check_image(image)) for image in images])
            groups = copies.linked(digests, copies.originals(details))
        columns = {
            "id": keys.astype(str) if ids is None else np.asarray(ids),
            "label": np.asarray(labels, dtype=str),
            "group": np.asarray(groups),
        }
        table = pd.DataFrame(columns | {"digest": digests, "key": keys})
        return cls(name, table, images, names or {})

    @property
    def ids(self) -> np.ndarray:
        """Each cell's path within its data set."""
        return self.table["id"].to_numpy(str)

    @property
    def labels(self) -> np.ndarray:
        """Each cell's class code."""
        return self.table["label"].to_numpy(str)

    @property
    def groups(self) -> np.ndarray:
        """Each cell's group, numbered in order of first appearance."""
        return pd.factorize(self.table["group"])[0]

    @property
    def parts(self) -> np.ndarray:
        """Each cell's "train", "val" or "test" in a given split. Without one, all are "train"."""
        given = self.table.reindex(columns=["split"])["split"]
        return given.astype(object).fillna("train").to_numpy(str)

    @property
    def classes(self) -> list[str]:
        """The class codes present, in the order of ``names``."""
        present = set(self.table["label"])
        return [c for c in self.names if c in present] + sorted(present - set(self.names))

    def counts(self) -> pd.Series:
        """The number of cells in each class."""
        return self.table["label"].value_counts().reindex(self.classes).rename("cells")

    def facts(self) -> list[str]:
        """Sentences on what was read: the classes, patients, split and copies."""
        table = self.table.reindex(columns=["group", "patient"])
        patients, groups = table["patient"].nunique(), table["group"].nunique()
        counts = ", ".join(f"{code} {count:,}" for code, count in self.counts().items())
        said = [f"{self.name} has {len(self):,} cells: {counts}.", *self.notes]
        said.append(f"Patients or slides: {patients:,}." if patients else "No patients are named.")
        if len(parts := pd.Series(self.parts).value_counts()) > 1:
            said.append(f"Given split: {', '.join(f'{p} {n:,}' for p, n in parts.items())}.")
        if not patients and groups < len(self):
            said.append(
                f"Copies of another image, kept on its side of splits: {len(self) - groups:,}."
            )
        if "original" in self.table:
            mixed = (self.table.groupby("original")["label"].nunique() > 1).sum()
            said += [f"Images with a copy under another label: {mixed:,}."] * bool(mixed)
        return said

    def report(self) -> str:
        """Say what was read and what was left out, in lines for a terminal."""
        return "\n".join(map(printable, self.facts())) + left_out(self.skipped)

    def images(self, size: int, crop: float = 1.0) -> np.ndarray:
        """Return every image as uint8, shape ``(n, size, size, 3)``; see ``images.resize``."""
        return resize(self, size, crop)

    def select(self, classes: Iterable[str]) -> "Cells":
        """Keep the cells of these classes."""
        wanted = [str(code) for code in classes]
        if unknown := [code for code in wanted if code not in self.classes]:
            raise UserError(
                f"{self.name} has no class {', '.join(unknown)}; it has {', '.join(self.classes)}."
            )
        return self[np.isin(self.labels, wanted)]

    def sample(self, per_class: int | None, seed: int = 0) -> "Cells":
        """Keep at most ``per_class`` cells of each class, chosen at random. None keeps all."""
        if per_class is None:
            return self
        shuffled = self.table.sample(frac=1, random_state=seed)
        return self[np.sort(shuffled.groupby("label").head(per_class).index)]

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.source[key] for key in self.table["key"])

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...

    @overload
    def __getitem__(self, index: slice | np.ndarray | list[int]) -> "Cells": ...

    def __getitem__(self, index: Any) -> "np.ndarray | Cells":
        if isinstance(index, (int, np.integer)):
            return self.source[self.table["key"].iloc[index]]
        rows = np.arange(len(self))[index]
        return replace(self, table=self.table.iloc[rows].reset_index(drop=True))

    def __repr__(self) -> str:
        return f"<{len(self):,} cells of {self.name} in {len(self.classes)} classes>"

    def __fingerprint__(self) -> object:
        about = self.table.drop(columns=["key", "stamp", "digest"], errors="ignore")
        return about, self.names, content(self.source, self.table)


def left_out(skipped: pd.DataFrame, most: int = 20) -> str:
    """A line for each of the first rows of file and reason, and one that counts the others."""
    lines = [f"Left out {file}: {reason}" for file, reason in skipped.to_numpy()[:most]]
    lines += [f"Left out {len(skipped) - most:,} more."] * (len(skipped) > most)
    return "".join(f"\n{printable(line)}" for line in lines)


def content(source: Any, table: pd.DataFrame) -> object:
    """What decides the pixels that ``source`` now gives for these rows."""
    if isinstance(source, Source):
        return source.content(table)
    return table["digest"].to_numpy(), source if isinstance(source, Cells) else None


def _frozen(array: np.ndarray) -> np.ndarray:
    if array.flags.writeable:
        array = array.copy()
        array.flags.writeable = False
    return array
