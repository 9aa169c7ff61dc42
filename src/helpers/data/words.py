"""The words that users give to patients and splits, in folders and tables alike."""

import re
import unicodedata
from collections.abc import Iterable

PATIENT = "patient|pat|pt|subject|subj|donor|case|person|participant|individual|proband"
SLIDE = "slide|smear|film|specimen|biopsy|aspirate|wsi"
NO_CLASS = r"(?i:un.?label+ed|no.?label|unsorted|unclassified)"
_PARTS = {
    "train": r"train(ing)?",
    "val": r"val(id(ation)?)?|dev",
    "test": r"test(ing)?|h(o|e)ld.?out|eval(uation)?",
}


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())


def plain(text: str) -> str:
    """One spelling for "Blast" and "blast.", for "P07" and "p7", and for "007" and "7.0"."""
    text = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
    return re.sub(r"(?<![\d.,])0+(?=\d)|(?<=\d)[.,]0+$", "", text)


def part_named(name: str, loosely: bool = False) -> str | None:
    """The "train", "val" or "test" that ``name`` is. ``loosely``, it may have other words too."""
    shape = r"(.*[\W_])?({})(set|data)?([\W_\d].*)?" if loosely else r"({})[\W_]?(set|data|images)?"
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    found = [p for p, words in _PARTS.items() if re.fullmatch(shape.format(words), name, re.I)]
    return found[0] if len(found) == 1 else None


def few(names: Iterable[str]) -> str:
    """Up to three of these names, for a message."""
    names = sorted(set(names))
    return ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")
