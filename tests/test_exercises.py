"""The long exercises' checks pass a solution, and catch a likely slip."""

from pathlib import Path

import nbformat
import pytest

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


@pytest.mark.parametrize(
    ("chapter", "right", "slip"),
    [
        ("01-cells", "np.argmin(held @ content.loc[group])", "group % 4 % k"),
        ("02-esn", "gram.sum(axis=0) - gram,", "gram.sum(axis=0) + 0 * gram,"),
        ("03-embedding", "rows[inside], columns[inside]", "rows, columns"),
        ("04-siamese", "~unlike & ~np.eye(len(kinds), dtype=bool)", "~unlike"),
        ("05-quaternion", "(kernel[:, y, x], pixels)", "(pixels, kernel[:, y, x])"),
        ("06-comparison", "np.arange(len(p), 0, -1)", "len(p)"),
    ],
)
def test_a_check_tells_a_solution_from_a_slip(chapter, right, slip):
    notebook = nbformat.read(NOTEBOOKS / f"{chapter}.ipynb", 4)
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    *stub_and_check, solution = code[-3:]
    names = {}
    for source in [
        *code[:2],
        *(c for c in code if "def hamilton(" in c),
        *stub_and_check,
        solution,
    ]:
        exec(source, names)
    with pytest.raises(AssertionError):
        exec(solution.replace(right, slip), names)
