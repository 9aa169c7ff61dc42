import re
import sys

import nbformat

# What `import xgboost` raises on a Mac without libomp.
XGBOOST = """\
class XGBoostError(ValueError): ...
raise XGBoostError("\\nXGBoost Library (libxgboost.dylib) could not be loaded.\\nLikely causes:")
"""


def test_chapter_4_says_what_xgboost_lacks_and_gives_it_no_score(run, clone, tiny, tmp_path):
    (tmp_path / "fake").mkdir()
    (tmp_path / "fake/xgboost.py").write_text(XGBOOST)
    page = tmp_path / "page.ipynb"
    run(
        *(sys.executable, "-m", "papermill", "04-siamese.ipynb", page, "-y", str(tiny)),
        cwd=clone / "notebooks",
        PYTHONPATH=str(tmp_path / "fake"),
        JUPYTER_DATA_DIR=str(tmp_path),
    )
    outputs = [out for cell in nbformat.read(page, 4).cells for out in cell.get("outputs", [])]
    shown = [out.get("data", {}).get("text/html", "") for out in outputs]
    assert any("libxgboost.dylib" in html and "brew install libomp" in html for html in shown)
    scores = next(html for html in shown if "Scores on validation cells" in html)
    scores = scores.partition("This run")[2]
    assert "CNN + SVM" in scores and "XGBoost" not in scores
    row = r"<td>CNN \+ XGBoost, accuracy</td>\s*<td>.*?</td>\s*<td>(.*?)</td>"
    recorded, this_run = re.findall(row, "".join(shown))
    assert float(recorded) and this_run == ""
