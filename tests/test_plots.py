"""Figures fit a laptop and a phone, and what they write can be read."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from helpers import plots
from helpers.data.catalog import MLL
from helpers.methods import METHODS

NAMES = [*METHODS, *(f"{name} (paper)" for name in METHODS)]
RANDOM = np.random.default_rng(0)
PAIRS = pd.DataFrame(combinations(NAMES, 2), columns=["first", "second"]).assign(p=0.016)
COUNTS = pd.DataFrame(RANDOM.integers(1000, size=(21, 21)), list(MLL), list(MLL))
NAMED = COUNTS.iloc[4:7, 4:7].rename(MLL).rename(columns=MLL)
SCORES = pd.DataFrame(
    {"method": NAMES[:8] * 3, "x": np.repeat([200, 3000, 4000], 8), "y": RANDOM.random(24)}
)
FIGURES = {
    "confusions": lambda: plots.confusions({"a": COUNTS, "b": COUNTS})[0],
    "long names": lambda: plots.confusions({"a": NAMED, "b": NAMED})[0],
    "p_values": lambda: plots.p_values({"a": PAIRS, "b": PAIRS}, NAMES)[0],
    "curves": lambda: plots.curves(SCORES, "x", "y", plots.panels()[0], log=True),
    "points": lambda: plots.points(RANDOM.random((21, 2)), np.array([*MLL]), plots.panels()[0]),
    "pictures": lambda: plots.pictures(np.zeros((14, 8, 8)), [*MLL.values()][:14], 7)[0],
}


@pytest.fixture(autouse=True)
def closed():
    yield
    plt.close("all")


def written(figure, monkeypatch):
    """The size and box of each text that drawing the figure writes."""
    found, draw = [], Text.draw

    def noting(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            found.append((text.get_size(), text.get_window_extent(renderer)))

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", noting)
        figure.canvas.draw()
    return found


@pytest.mark.parametrize("kind", FIGURES)
def test_no_text_is_tiny_cut_off_or_on_top_of_another(kind, monkeypatch):
    figure = FIGURES[kind]().figure
    for width in (8.4, 4):
        sizes, boxes = zip(*written(figure, monkeypatch), strict=True)
        assert figure.get_figwidth() == width and min(sizes) >= 7
        assert all(figure.bbox.padded(1).count_contains(box.corners()) == 4 for box in boxes)
        assert all(box.padded(-1).count_overlaps(boxes) == 1 for box in boxes)
        figure.narrow()


def test_a_large_matrix_has_its_counts_only_where_they_fit(monkeypatch):
    figure = plots.confusions({"": COUNTS + 1})[0].figure
    on_a_laptop = len(written(figure, monkeypatch))
    figure.narrow()
    assert on_a_laptop - len(written(figure, monkeypatch)) == 21 * 21


def test_only_a_p_of_005_or_more_is_pale():
    pairs = pd.DataFrame({"first": "a", "second": [*"bcde"], "p": [0.016, 0.0499, 0.05, 1]})
    [image] = plots.p_values({"": pairs}, [*"abcde"])[0].images
    brightness = image.to_rgba(image.get_array())[0, 1:, :3].mean(axis=1)
    assert list(brightness > 0.7) == [False, False, True, True]
