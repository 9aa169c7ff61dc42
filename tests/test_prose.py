"""The chapters are plain Markdown, and the site makes more of it."""

import base64
import io
import re
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell
from PIL import Image
from tiny_book import write_chapter

from helpers.book import chapters, enrich, findings, site
from helpers.cli import main
from helpers.errors import UserError

ROOT = Path(__file__).parents[1]
SOURCES = sorted(ROOT.glob("notebooks/*.ipynb"))
LINKS = enrich.Links(ROOT, "notebooks")


@pytest.mark.parametrize(
    ("plain", "rich"),
    [
        ("[Kainz et al. (2017)](https://doi.org/10.1007/s00521-016-2609-9)", "{cite:t}`kainz2017`"),
        ("([Granero et al., 2021](https://arxiv.org/abs/2112.06685))", "{cite:p}`granero2021`"),
        ("[this paper](https://arxiv.org/abs/2112.06685)", None),
        (
            "(see [band](../book/glossary.md#band-neutrophil))",
            "(see {term}`band <band neutrophil>`)",
        ),
        ("([F1](../book/glossary.md#F1), say)", "({term}`F1 <F1>`, say)"),
        ("[the key](../book/glossary.md#class-codes)", "[the key](glossary.md#class-codes)"),
        ('[9](../book/results/a/measures.csv "b, c: .1%")', "{study}`a: b, c: .1%`"),
        ("![a cell](figures/a%20b.png)", "![a cell](../notebooks/figures/a%20b.png)"),
        ("[2](02-esn.ipynb), [up](#top) and `[code](a.png)`", None),
    ],
)
def test_a_link_becomes_what_it_stands_for(plain, rich):
    assert LINKS.enrich(plain) == (rich or plain)


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_a_source_reads_in_any_viewer(path):
    cells = nbformat.read(path, 4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert not re.search(r"\{[\w:]+\}`|```\{", prose)
    for file, anchor in re.findall(r"\]\((?!https:)([^\s)#]*)#?([^\s)]*)", prose):
        text = (path.parent / file).read_text("utf-8") if file else prose
        if file.endswith(".ipynb"):
            text = "\n".join(cell.source for cell in nbformat.reads(text, 4).cells)
        headings = [h.lower().replace(" ", "-") for h in re.findall("^#+ (.*)", text, re.M)]
        assert not anchor or anchor.lower() in headings
    for cell, after in zip(cells, cells[1:], strict=False):
        if "image" in cell.metadata.get("mystnb", {}):
            assert enrich.FIGURE.match(after.source)
        if chapters.is_solution(cell) and cell.cell_type == "code":
            assert cell.metadata.jupyter.source_hidden and cell.source.startswith("# @title")


def test_a_number_that_is_not_the_records_is_found_and_mended(book):
    table = book / "book/results/s/t.csv"
    table.parent.mkdir(parents=True)
    table.write_text("method,score\nm,0.25\n")
    write_chapter(book, "01-a", "pass", '([25%](../book/results/s/t.csv "m, score: .0%"))')
    assert not findings.outdated(book)
    table.write_text("method,score\nm,0.75\n")
    [(path, text)] = findings.outdated(book).items()
    assert path.name == "01-a.ipynb" and "([75%](../book/results/s/t.csv" in text


def test_what_a_student_adds_reaches_the_site_and_a_fault_stops_no_other_chapter(book, capsys):
    picture = io.BytesIO()
    Image.new("RGB", (3, 3)).save(picture, "PNG")
    (book / "notebooks/mine.png").write_bytes(picture.getvalue())
    pasted = {"image.png": {"image/png": base64.b64encode(picture.getvalue()).decode()}}
    source = book / "notebooks/01-a.ipynb"
    notebook = nbformat.read(source, 4)
    notebook.cells += [
        new_markdown_cell("#### Deep\n\n![pasted](attachment:image.png)", attachments=pasted),
        new_markdown_cell('![linked](mine.png)\n\n<img src="mine.png" width="9">'),
        new_markdown_cell("A link into [a chapter that is left out](02-b.ipynb#deep)."),
        new_markdown_cell("**Exercise 1.** Add."),
        new_code_cell("# @title Solution\n2 + 2", metadata={"tags": ["solution"]}),
        new_markdown_cell("> **Warning.** Mind\n> this."),
    ]
    nbformat.write(notebook, source)
    faulty = book / "notebooks/02-b.ipynb"
    notebook.cells.append(new_markdown_cell("![](no.png)"))
    nbformat.write(notebook, faulty)
    assert main(["build"]) == 1
    assert re.search(r"\nnotebooks/02-b.ipynb.* WARNING: .*no\.png", capsys.readouterr().err)
    assert main(["build", "--only", "1"]) == 0
    page = (book / "_build/html/book/01-a.html").read_text()
    assert page.count('src="../_images/mine.png"') == 2 and 'src="data:image/png' in page
    assert re.search(r'class="solution dropdown.*>2</span>.*admonition warning', page, re.S)
    assert "@title" not in page


def test_a_warning_names_the_source_and_its_cell():
    said = str(site.Unrendered("/home/a/book/04-b.ipynb:330004: WARNING: no such page"))
    assert said.endswith("\nnotebooks/04-b.ipynb, cell 33: WARNING: no such page")


def test_a_profile_named_in_the_notebook_sets_its_parameters():
    by_hand = {"profile": "study", "n_folds": 2, "seed": 5}
    built = by_hand | chapters.APPLIED
    for parameters in (by_hand, built):
        chapters.use_profile("04-siamese", parameters)
    assert [by_hand[name] for name in ("data", "n_folds", "seed")] == ["mll", 5, 5]
    assert built["n_folds"] == 2 and "data" not in built
    with pytest.raises(UserError, match="no profile 'studdy'"):
        chapters.use_profile("04-siamese", {"profile": "studdy"})


def test_a_relative_path_in_a_notebook_starts_from_its_folder(book):
    source = book / "notebooks/01-a.ipynb"
    source.write_text(source.read_text().replace("drawn", "../my cells"))
    first = chapters.configure(chapters.read_chapters(book), "quick", None, {})[0]
    assert first.parameters["data"] == str(book / "my cells")


def test_a_students_copy_has_the_exercises_without_their_solutions(tmp_path):
    assert main(["init", "--student", str(tmp_path)]) == 0
    for path in SOURCES:
        whole, given = (
            nbformat.read(p, 4).cells for p in (path, tmp_path / "notebooks" / path.name)
        )
        answers = [cell for cell in given if cell.source == "# Your answer"]
        assert len(answers) == sum(bool(enrich.EXERCISE.match(c.source)) for c in whole) >= 3
        assert [c for c in given if c not in answers] == [
            c for c in whole if not chapters.is_solution(c)
        ]
