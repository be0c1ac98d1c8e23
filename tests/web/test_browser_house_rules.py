"""House rules, set and played by clicks in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.web.served_games import EXAMPLES

pytestmark = pytest.mark.browser


def test_blocked_cells_and_the_start_are_set_by_clicking(client, explore):
    page = explore(client, "?game=tictactoe")

    def set_up(*cells):
        for cell in cells:
            page.choice(cell, "dialog").click()
        page.button("Done").click()

    page.option("blocked").click()
    set_up("a1", "b2", "c3", "b2")
    expect(page.page).to_have_url(f"{page.url}?game=tictactoe:blocked=a1%2Bc3")
    expect(page.page.locator("#first .cell.blocked")).to_have_text(["a1: blocked", "c3: blocked"])
    page.option("start").click()
    set_up("b1", "b2")
    expect(page.page.locator("dialog .problem")).to_contain_text("does not read")
    set_up("b2")
    expect(page.position).to_have_value("#X./.O./..#")
    page.click("c1")
    page.reload()
    page.option("start").click()
    page.button("Use the position in play").click()
    expect(page.played).to_have_count(1)
    assert page.marks() == "#XX.O...#"
    page.option("start").click()
    page.button("Usual start").click()
    expect(page.position).to_have_value("#../.../..#")


def test_every_diagonal_arrow_can_be_clicked_on_a_phone(client, explore):
    query = "?game=rubiks-magic:diagonal-flips,optional-flip&position=Xx../..../X.../.OoO"
    page = explore(client, f"{query}&moves=d1U", viewport={"width": 360, "height": 900})
    hidden = page.page.locator("#first .choice").evaluate_all(
        """choices => choices.filter(choice => {
          choice.scrollIntoView({block: "center"});
          const {x, y, width, height} = choice.getBoundingClientRect();
          return !choice.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }).map(choice => choice.dataset.choice)"""
    )
    assert hidden == []
    page.click("a1 flip south-east", "a1 face up", "c3 face down")
    assert page.line() == ["d1U a1SEa1U c3D", 3]


@pytest.mark.parametrize(
    ("game", "cells", "start"),
    [
        ("kayles.py:pins=3", ["a1", "a1", "b1"], "I.I X"),
        ("dots_and_boxes.py:rows=1,cols=1", ["a1", "b1"], "+-+/.../+.+ X"),
    ],
)
def test_a_start_is_set_with_the_games_own_marks(serve, explore, tables, game, cells, start):
    page = explore(serve(game := str(EXAMPLES / game)), f"?game={game}")
    page.option("start").click()
    for cell in cells:
        page.choice(cell, "dialog").click()
    page.button("Done").click()
    expect(page.position).to_have_value(start)
