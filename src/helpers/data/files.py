"""The files in a folder or a zip, and which of them are pictures of cells."""

import io
import os
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from helpers.data import pixels
from helpers.data.cells import Source, digest
from helpers.errors import UserError
from helpers.fingerprint import reads

Stamps = dict[str, tuple[int, ...]]

IMAGE_ENDINGS = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".tif",
    ".tiff",
    ".bmp",
    ".webp",
    ".gif",
    ".avif",
)
TABLE_ENDINGS = (".csv", ".tsv")
WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
AN_IMAGE = "JPEG, PNG, TIFF, BMP or WebP image"
_CLUTTER = ("thumbs.db", "desktop.ini", ".txt", ".md", "license", *TABLE_ENDINGS)
_HIDDEN = re.compile(r"(^|/)(\.(?!\./)[^/]*|__MACOSX|@eaDir|#recycle|\$RECYCLE\.BIN)(/|$)")
_DERIVED = re.compile(
    r"(?<![a-z])(mask|ground.?truth|thumb(nail)?)s?(?![a-z])|(?<![^/])segmentations?/"
    r"|_segmentation\.",
    re.I,
)
_READABLE = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_READ_AT_ONCE = 2**24  # bytes. Of a larger file, the header comes first.


@dataclass(frozen=True)
class Store(Source):
    """A folder or a zip. Indexing it with a relative path gives that image.

    ``bits`` is the depth of those of its files that do not say theirs. By default they show it.
    """

    root: Path
    bits: int | None = None

    def listing(self) -> Stamps:
        """Map each visible file's relative path to numbers that change when the file does.

        A folder that cannot be read is listed too, with a slash at its end.
        """
        reads.note(self.root)
        if self._is_zip:
            return {name: (m.file_size, m.CRC) for name, m in self._zip()[1].items()}
        found: Stamps = {}

        def prefix(folder: str) -> str:
            return "".join(f"{part}/" for part in Path(folder).relative_to(self.root).parts)

        def unreadable(error: OSError) -> None:
            if not prefix(error.filename):
                raise UserError(f"{self.root} cannot be read: {error.strerror}.")
            found[prefix(error.filename)] = ()

        for folder, subfolders, names in os.walk(self.root, onerror=unreadable, followlinks=True):
            here, start = Path(folder).resolve(), prefix(folder)
            inner = [name for name in subfolders if not _HIDDEN.search(name)]
            subfolders[:] = [n for n in inner if not here.is_relative_to((here / n).resolve())]
            visible = [name for name in names if not _HIDDEN.search(name)]
            found |= {start + name: reads.stamp(f"{folder}/{name}") for name in visible}
        return dict(sorted(found.items()))

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """The file's bytes. Whatever goes wrong in unpacking or decoding them is an OSError."""
        path = self.root / name
        if not self._is_zip and path.exists() and not path.is_file():
            raise OSError("not a plain file")
        try:
            archive, members = self._zip() if self._is_zip else (None, {})
            with archive.open(members[name]) if archive else path.open("rb") as file:
                yield file
        except (OSError, UserError):
            raise
        except Exception as error:  # each decoder has errors of its own
            raise OSError(str(error) or type(error).__name__) from error

    def picture(self, name: str) -> pixels.Picture:
        """The file's pixels as they are stored."""
        with reads.unwatched(), self.open(name) as file:  # a cell counts by its digest
            small = self._stamp(name)[0] <= _READ_AT_ONCE
            try:
                return pixels.decode(io.BytesIO(file.read()) if small else file)
            except pixels.TooLarge:
                raise UserError(
                    f"{name} is over {pixels.MAX_SIDE:,} pixels on a side: "
                    "crop each cell into an image of its own, or take this file out."
                ) from None

    def __getitem__(self, name: str) -> np.ndarray:
        picture = self.picture(name)
        return picture.rgb(picture.bits or self.bits or self._shown_bits)

    def content(self, table: pd.DataFrame) -> np.ndarray:
        digests = table["digest"].to_numpy(object, copy=True)
        for i, (name, stamp) in enumerate(zip(table["key"], table["stamp"], strict=True)):
            if hash(self._stamp(name)) != stamp:
                digests[i] = digest(self[name])
        return digests

    @cached_property
    def _shown_bits(self) -> int:
        pictures = map(self.picture, sort_out(self.listing())[0])
        return pixels.depth(max(picture.level for picture in pictures if not picture.bits))

    def _stamp(self, name: str) -> tuple[int, ...]:
        if self._is_zip:
            member = self._zip()[1][name]
            return member.file_size, member.CRC
        return reads.stamp(f"{self.root}/{name}")

    @cached_property
    def _is_zip(self) -> bool:
        return self.root.is_file()

    def _zip(self) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
        return _archive(self.root, reads.stamp(self.root), os.getpid())


def sort_out(names: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """The images of cells among these files, and why each other file of note is not one."""
    images, others = [], {}
    for name in names:
        if name.lower().endswith(IMAGE_ENDINGS):
            images.append(name)
        elif name.endswith("/"):
            others[name] = "a folder that cannot be read"
        elif name.lower().endswith(WORKBOOK_ENDINGS):
            others[name] = "a workbook: save it as CSV if it holds labels"
        elif not name.lower().endswith(_CLUTTER):
            others[name] = f"not a {AN_IMAGE}"
    shared = posixpath.dirname(posixpath.commonprefix(images))
    derived = {name for name in images if _DERIVED.search(name, len(shared))}
    if len(derived) == len(images):  # then the word tells no file from another
        return images, others
    others |= dict.fromkeys(sorted(derived), "a mask or a thumbnail, by its name")
    return [name for name in images if name not in derived], others


def check_container(path: Path) -> None:
    """Refuse what is neither a folder nor a zip, with the likely cause."""
    if path.suffix.lower() in WORKBOOK_ENDINGS:
        raise UserError(f"{path.name} is a workbook: save it as CSV, and give that.")
    if not path.is_dir() and not (path.is_file() and zipfile.is_zipfile(path)):
        why = "is damaged or incomplete" if path.suffix.lower() == ".zip" else None
        why = why if path.exists() else "does not exist"
        raise UserError(f"{path} {why or 'is not a folder or a zip. Unpack any other archive'}.")


@lru_cache(maxsize=4)
def _archive(
    path: Path, stamp: tuple[int, ...], process: int
) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    try:
        try:  # macOS writes UTF-8 names without saying so
            archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise UserError(f"{path.name} is damaged: {error}.") from error
    members: dict[str, zipfile.ZipInfo] = {}
    for member in archive.infolist():
        written = member.filename.replace("\\", "/")
        name = posixpath.normpath(f"/{written}").lstrip("/")
        if written.endswith("/") or _HIDDEN.search(name):
            continue
        if member.flag_bits & 1 or member.compress_type not in _READABLE:
            kind = "a password" if member.flag_bits & 1 else "a compression that Python lacks"
            raise UserError(f"{path.name} is packed with {kind}: unpack it first.")
        if members.setdefault(name, member).CRC != member.CRC:
            raise UserError(f"{path.name} holds two files called {name}: unpack it first.")
    return archive, dict(sorted(members.items()))
