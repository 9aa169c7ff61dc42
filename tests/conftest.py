import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_home():
    """The folder of real cells."""
    if not os.environ.get("MARROWBOOK_DATA"):
        pytest.skip("needs real cells: set MARROWBOOK_DATA to a data home")
    return Path(os.environ["MARROWBOOK_DATA"])
