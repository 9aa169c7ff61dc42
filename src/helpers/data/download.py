"""Download a named set into the data home."""

from contextlib import suppress
from pathlib import Path

import pooch

from helpers.data.catalog import SETS
from helpers.errors import UserError
from helpers.storage import data_home


def how_to_get(name: str) -> str:
    """One sentence that tells a user how to come by the set."""
    if SETS[name].download:
        return f"Run `marrowbook fetch {name}` to download it into {data_home() / name}."
    return f"{SETS[name].by_hand} and unpack it into {data_home() / name}."


def fetch(name: str) -> Path:
    """Download the set unless it is there, verify its checksum, and return its folder.

    The file stays as published: zips are read without unpacking.
    """
    if name not in SETS:
        raise UserError(f"There is no data set {name!r}; the names are {', '.join(SETS)}.")
    if name == "drawn":
        raise UserError("The drawn cells are built in, so there is nothing to download.")
    download, folder = SETS[name].download, data_home() / name
    if download is None:
        raise UserError(f"{name} cannot be downloaded by a program. {how_to_get(name)}")
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(download.url, download.checksum, download.filename, folder, progressbar=True)
    except (OSError, ValueError) as error:
        with suppress(OSError):
            folder.rmdir()  # a build would take an empty folder for the set
        why = error if isinstance(error, OSError) else "what came has the wrong checksum"
        raise UserError(
            f"Could not download {name}: {why}.\n"
            f"{SETS[name].by_hand} and put {download.filename}, as it is, into {folder}."
        ) from error
    return folder
