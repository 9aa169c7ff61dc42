import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_home():
    """The folder of real cells."""
    if not os.environ.get("MARROWBOOK_DATA"):
        pytest.skip("needs real cells: set MARROWBOOK_DATA to a data home")
    return Path(os.environ["MARROWBOOK_DATA"])


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests never read or fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MARROWBOOK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def drawn():
    from helpers import data

    return data.load("drawn")
