"""What a reader sees and touches in the chapters, offline and with no kernel."""

import json
import re

import pytest
from playwright.sync_api import expect
from test_site import PAGES, SITE

CHAPTERS = [name.removeprefix("book/") for name in PAGES if name[5].isdigit()]


@pytest.fixture
def visit(browser):
    page = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
    yield lambda name: page.goto((SITE / f"book/{name}.html").as_uri()) and page
    page.close()


def widget(page, kind):
    found = page.locator(f"cell-widget[kind={kind}]")
    return found, json.loads(found.get_attribute("content"))


@pytest.mark.parametrize("name", CHAPTERS)
def test_tables_are_numbered_and_figures_fit_a_phone_and_enlarge(visit, name):
    page = visit(name)
    captions = page.locator(".table-caption").all_text_contents()
    numbers = [re.fullmatch(r"Table (\S+) \S.*", c.strip(), re.S)[1] for c in captions]
    assert numbers == [f"{int(name[:2])}.{i + 1}" for i in range(len(numbers))]
    tables = page.locator("article table:not(.folded *)").evaluate_all(
        "all => all.filter(table => table.getRootNode() === document).length"
    )
    assert tables == len(numbers)
    shown = page.locator(".enlarge img").evaluate_all("all => all.map(image => image.currentSrc)")
    assert shown and all("/phone/" in source for source in shown)
    page.locator(".enlarge").first.click()
    assert page.locator(".enlarged img:visible").bounding_box()["width"] > 750
    page.get_by_role("button", name="Close").click()
    expect(page.locator(".enlarged:visible")).to_have_count(0)


def test_the_recorded_study_leads_and_this_run_is_a_click_away(visit):
    output = visit("02-esn").locator(".text_html:has(.cell-table)").first
    expect(output.locator("table:visible")).to_have_count(1)
    expect(output.locator(".source:visible")).to_contain_text("Recorded study")
    output.get_by_text("This run").click()
    expect(output.locator("table:visible")).to_have_count(2)


def test_a_claim_on_the_front_page_leads_to_its_verdict(visit):
    links = visit("index").locator("article table").first.locator("a[href*='.html#does-it-hold']")
    expect(links).to_have_count(4)


def test_the_quiz_scores_the_reader_beside_the_challenger(visit):
    quiz, asked = widget(visit("01-cells"), "quiz")
    for i, truth in enumerate(asked["truth"]):
        if i:
            quiz.get_by_role("button", name="Next cell").click()
        quiz.get_by_role("button", name=asked["names"][truth - (i == 0)]).click()
    rival = sum(map(int.__eq__, asked["truth"], asked["rival"]))
    expect(quiz.get_by_role("status")).to_contain_text(f"12: you 11, the challenger {rival}.")


def test_the_cell_turns(visit):
    turning, content = widget(visit("02-esn"), "turning")
    turning.get_by_role("slider").fill("18")
    expect(turning.get_by_role("status")).to_contain_text("At 90°")
    expect(turning.locator("img")).to_have_attribute("src", content["views"][18])


def test_a_square_shows_its_cells_and_the_slider_its_error(visit):
    page = visit("06-comparison")
    matrix, content = widget(page, "browse")
    matrix.locator("tr").nth(2).locator("button").nth(1).click()
    expect(matrix.locator("img").first).to_have_attribute("src", content["images"][1][1][0])
    referral, content = widget(page, "referral")
    referral.get_by_role("combobox").select_option("This run")
    referral.get_by_role("slider").fill("20")
    error = float(re.search(r"wrong (.*)%", referral.get_by_role("status").inner_text())[1])
    assert error == pytest.approx(100 * content["runs"]["This run"]["error"][20], abs=0.051)
