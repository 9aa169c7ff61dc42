import pytest
from playwright.sync_api import sync_playwright

from helpers.book.pdf import find_browser


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())
