"""An image file's pixels, upright and as uint8 RGB. Its size is checked before they are read."""

import warnings
from typing import IO, Any, NamedTuple

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError

MAX_SIDE = 4096
FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "GIF", "AVIF", "TIFF")
DEPTHS = (8, 10, 12, 14, 16)  # microscope cameras store 10 to 14 bits in 16
_PLAIN = (
    tifffile.PHOTOMETRIC.MINISBLACK,
    tifffile.PHOTOMETRIC.MINISWHITE,
    tifffile.PHOTOMETRIC.RGB,
)


class TooLarge(Exception):
    """More than a picture of one cell."""


class Unusable(OSError):
    """A sound file that is not one picture with a known range of values."""


class Picture(NamedTuple):
    """Pixels as they are stored."""

    colours: np.ndarray  #: ``(height, width, 1 or 3)``
    opacity: np.ndarray | None = None  #: ``(height, width, 1)``, from 0 to 1
    bits: int | None = 8  #: None if the file does not say how many are in use

    @property
    def level(self) -> float:
        """How bright the glass is. A few hot pixels do not change it."""
        seen = self.colours if self.opacity is None else self.colours * self.opacity
        return float(np.percentile(seen, 99))

    def rgb(self, bits: int) -> np.ndarray:
        """On white, with ``bits`` as the depth unless the file gives its own."""
        values, bits = self.colours, self.bits or bits
        if values.dtype != np.uint8 or bits != 8:
            values = np.floor(values * 2.0 ** (8 - bits)).clip(0, 255).astype(np.uint8)
        if self.opacity is not None:
            values = np.rint(values * self.opacity + 255 * (1 - self.opacity)).astype(np.uint8)
        return np.ascontiguousarray(np.broadcast_to(values, (*values.shape[:2], 3)))


def depth(level: float) -> int:
    """The fewest bits that hold this level, or nearly: clipped glass beats a dark cell."""
    return next((bits for bits in DEPTHS if level < 1.1 * 2**bits), 16)


def decode(file: IO[bytes]) -> Picture:
    is_tiff = file.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
    file.seek(0)
    return _from_tiff(file) if is_tiff else _from_pillow(file)


def _from_pillow(file: IO[bytes]) -> Picture:
    try:
        with warnings.catch_warnings(action="ignore"):
            opened: Any = Image.open(file, formats=FORMATS)
    except Image.DecompressionBombError:
        raise TooLarge from None
    except UnidentifiedImageError:
        raise OSError("not an image") from None
    _check_size(*opened.size)
    # A camera's MPO and a TIFF's further pages, which are checked apart, hold previews.
    if opened.format not in ("MPO", "TIFF") and getattr(opened, "is_animated", False):
        raise _several(opened.n_frames)
    if opened.format == "PNG" and ";16" in f"{opened.tile}":  # Pillow would keep the top 8 bits
        file.seek(0)
        values = np.atleast_3d(imagecodecs.png_decode(file.read()))
    elif opened.mode[0] in "IF":
        values = np.atleast_3d(opened)
    else:
        mode = "RGBA" if opened.has_transparency_data else "RGB"
        values = np.asarray(opened if opened.mode == mode else opened.convert(mode))
    turned = 1 if opened.format == "TIFF" else opened.getexif().get(ExifTags.Base.Orientation)
    return _picture(_upright(values, turned), transparent=values.shape[2] in (2, 4))


def _from_tiff(file: IO[bytes]) -> Picture:
    with tifffile.TiffFile(file, name="image.tif") as tiff:
        series = tiff.series[0]
        page: Any = series.keyframe
        _check_size(page.imagewidth, page.imagelength)
        sides = dict(zip(series.axes, series.shape, strict=True))
        stacked = np.prod([side for axis, side in sides.items() if axis not in "YXSC"], dtype=int)
        others = [s for s in tiff.series[1:] if 4 * s.keyframe.imagewidth > page.imagewidth]
        if (count := stacked + sum(not s.keyframe.is_reduced for s in others)) > 1:
            raise _several(count)
        channels = sides.get("C", 1) * sides.get("S", 1)
        if page.photometric not in _PLAIN or page.bitspersample < 8:  # a palette, CMYK, ...
            file.seek(0)
            return _from_pillow(file)
        if channels - len(page.extrasamples) not in (1, 3):
            raise Unusable(f"it has {channels} channels, not one or three: save it as RGB")
        order = [series.axes.index("Y"), series.axes.index("X")]
        values = np.moveaxis(series.asarray(), order, (0, 1)).reshape(sides["Y"], sides["X"], -1)
        if len(tints := (tiff.imagej_metadata or {}).get("LUTs", ())) == channels == 3:
            values = values[
                ..., np.argsort([tint[:, -1].argmax() for tint in tints], kind="stable")
            ]
        turned = page.tags.valueof("Orientation")
        bits = page.bitspersample if page.bitspersample < 16 else None
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        values = 2**page.bitspersample - 1 - values
    transparent = any(page.extrasamples) and channels in (2, 4)
    picture = _picture(_upright(values, turned), transparent, bits)
    if transparent and page.extrasamples[0] == tifffile.EXTRASAMPLE.ASSOCALPHA:
        return picture._replace(colours=picture.colours / np.maximum(picture.opacity, 1e-6))  # type: ignore[arg-type]
    return picture


def _picture(values: np.ndarray, transparent: bool, bits: int | None = None) -> Picture:
    colours, opacity = values[..., : 1 if values.shape[2] < 3 else 3], None
    if transparent:  # opaque is the largest value, whichever depth it is written in
        alpha = values[..., -1:]
        full = 255 if alpha.dtype == np.uint8 else max(alpha.max(), 1)
        opacity = None if alpha.min() == full else alpha / np.float32(full)
    if values.dtype == np.uint8:
        return Picture(colours, opacity)
    picture = Picture(colours, opacity, bits)
    if not np.isfinite(values).all() or np.percentile(colours, 1) < 0 or picture.level >= 2**16:
        raise Unusable("its values have no known range: save it with 8 or 16 bits")
    if values.dtype.kind == "f" and picture.level < 1.5:
        return Picture(np.rint(255 * colours), opacity)
    return picture


def _upright(values: np.ndarray, orientation: Any) -> np.ndarray:
    """Undo one of the eight orientations that EXIF and TIFF number alike."""
    values = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
    values = values[::-1] if orientation in (3, 4, 7, 8) else values
    return values[:, ::-1] if orientation in (2, 3, 6, 7) else values


def _check_size(*sides: int) -> None:
    if max(sides) > MAX_SIDE:
        raise TooLarge


def _several(count: int) -> Unusable:
    return Unusable(
        f"it holds {count} images: save each cell as one RGB image in a file of its own"
    )
