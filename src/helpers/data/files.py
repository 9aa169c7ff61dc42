"""Files in a folder or a zip, and the pixels in them."""

import io
import os
import warnings
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from helpers.errors import UserError

IMAGE_ENDINGS = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp")
MAX_SIDE = 4096
DECODING_ERRORS = (OSError, SyntaxError, ValueError, zipfile.BadZipFile)


def _hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


@lru_cache(maxsize=4)
def _archive(path: Path, edited: int, process: int) -> zipfile.ZipFile:
    # macOS writes UTF-8 names without saying so.
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)


@dataclass(frozen=True)
class Store:
    """A folder or a zip. Indexing it with a relative path gives that image."""

    root: Path

    def listing(self) -> dict[str, tuple[int, ...]]:
        """Map each visible file's relative path to numbers that change when the file does."""
        if self.root.is_file():
            members = [entry for entry in self._zip().infolist() if not entry.is_dir()]
            visible = [m for m in members if not any(map(_hidden, m.filename.split("/")))]
            return dict(sorted((m.filename, (m.file_size, m.CRC)) for m in visible))
        found = {}
        for folder, subfolders, names in os.walk(self.root, followlinks=True):
            here = Path(folder)
            loops = {n for n in subfolders if here.resolve().is_relative_to((here / n).resolve())}
            subfolders[:] = [n for n in subfolders if not _hidden(n) and n not in loops]
            prefix = "".join(f"{part}/" for part in here.relative_to(self.root).parts)
            for name in names:
                if not _hidden(name):
                    found[prefix + name] = _stamp(here / name)
        return dict(sorted(found.items()))

    def read(self, name: str) -> bytes:
        return self._zip().read(name) if self.root.is_file() else (self.root / name).read_bytes()

    def __getitem__(self, name: str) -> np.ndarray:
        opened = self._open(name)
        if opened.mode in ("I", "F"):
            raise OSError("32-bit or signed pixels have no known range")
        if ";16" in f"{opened.mode}{opened.tile}":
            return _from_16_bits(self.read(name))
        picture: Image.Image = opened
        if picture.has_transparency_data:
            glass = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(glass, picture.convert("RGBA"))
        return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))

    def _open(self, name: str) -> ImageFile.ImageFile:
        too_large = UserError(
            f"{name} is over {MAX_SIDE:,} pixels on a side: "
            "crop each cell into an image of its own, or take this file out."
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                picture = Image.open(io.BytesIO(self.read(name)))
        except Image.DecompressionBombError:
            raise too_large from None
        except UnidentifiedImageError:
            raise OSError("not an image") from None
        if max(picture.size) > MAX_SIDE:
            raise too_large
        return picture

    def _zip(self) -> zipfile.ZipFile:
        return _archive(self.root, self.root.stat().st_mtime_ns, os.getpid())


def _from_16_bits(content: bytes) -> np.ndarray:
    """Microscope cameras store 10 to 14 bits in 16. A smear's bright glass shows how many."""
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise OSError("its 16-bit pixels cannot be read")
    bits = next(bits for bits in (8, 10, 12, 14, 16) if int(pixels.max()) < 2**bits)
    return (pixels // 2 ** (bits - 8)).astype(np.uint8)


def _stamp(path: Path) -> tuple[int, ...]:
    if not path.exists():  # a link to nothing, which the audit will name
        return ()
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
