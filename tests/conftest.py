import os
from pathlib import Path

import pytest
from tiny_book import KEEP, write_chapter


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


@pytest.fixture
def book(tmp_path, monkeypatch):
    """A book of two tiny chapters, as the working folder."""
    for folder in ("book", "notebooks"):
        (tmp_path / folder).mkdir()
    (tmp_path / "_config.yml").write_text(
        "only_build_toc_files: true\nexecute: {execute_notebooks: 'off'}\n"
        "sphinx: {extra_extensions: [helpers.book.enrich, sphinx_exercise]}\n"
    )
    (tmp_path / "_toc.yml").write_text(
        "format: jb-book\nroot: book/index\nchapters:\n- file: book/01-a\n- file: book/02-b\n"
    )
    (tmp_path / "book/index.md").write_text("# Front\n")
    (tmp_path / "notebooks/profiles.yml").write_text("quick: {}\nstudy: {01-a: {epochs: 5}}\n")
    write_chapter(tmp_path, "01-a", f"{KEEP}\nprint('answer', epochs * 111)")
    write_chapter(tmp_path, "02-b", "print('second')")
    (tmp_path / "cache").mkdir()
    monkeypatch.setenv("MARROWBOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path
