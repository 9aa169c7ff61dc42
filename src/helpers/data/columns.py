"""Which column of a user's table is the file, the class, the patient and the split."""

import re

import pandas as pd

from helpers.data.words import NO_CLASS, PATIENT, SLIDE, few, part_named, plain
from helpers.errors import UserError

_ID = r"(en)?(u?u?id|identifier|no|nr|num(be|me)r|num|code|name|key|ref|barcode|hash|pseudonym)?"
HEADINGS = {
    "file": r"(image|img|file|path|filename|filepath|photo|picture)(name|path|file|id|url)*",
    "name": r"(cell|sample)?(id|name)(code)?|cell|column1",  # the file, failing a better column
    "label": r"(label|(cell)?(class|type)|category|choice|annotation)(s|name|label|id)?",
    "finding": r"diagnosis|target",  # the label, if nothing else can be
    "patient": rf"(id|anon(ymous|ymi[sz]ed)?)?({PATIENT}|pid|mrn){_ID}",
    "slide": rf"(id|anon(ymous|ymi[sz]ed)?)?({SLIDE}){_ID}",  # the patient, where none is named
    "split": r"(data)?(split|set|subset|partition)(name)?",
}
# What a table may say of a cell without its being a class or a patient.
_ASIDE = re.compile(
    r"(.* )?(notes?|comments?|remarks?|width|height|size|area|[xy](min|max)?\d?|age|sex|gender|date"
    r"|time|at|year|annotator|annotation id|reviewer|checked|quality|score|confidence|problem|stain"
    r"|fold|format|magnification|resolution)( .*)?"
)
_ROLES = {"label": "label", "finding": "label", "patient": "patient", "slide": "patient"}
CHANCE = r"[pP][(.](.+)[).]$"  # the heading that `label` gives a probability, also as R rewrites it
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_EMPTY = r"|#?N/A|n/a|<?NA>?|NaN|nan|NULL|null|None|#[A-Z/0]+[!?]|[?-]"
_MISSING = re.compile(rf'{_EMPTY}|n\.a\.|{NO_CLASS}|[\[{{]".*')  # the last: a list of labels


def kind(heading: str) -> str | None:
    """The key of ``HEADINGS`` that this heading fits. One that starts with _ fits none."""
    word = "" if heading.startswith("_") else re.sub(r"(?<=..)\(.*\)|[\W_]", "", heading).lower()
    return next((role for role, pattern in HEADINGS.items() if re.fullmatch(pattern, word)), None)


def is_missing(values: pd.Series) -> pd.Series:
    """Empty cells, and what spreadsheets, R and pandas write for them."""
    return values.str.fullmatch(_MISSING).astype(bool)


def roles(table: pd.DataFrame, name: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """The ``label``, ``patient`` and ``split`` that a table gives, and the heading of each.

    ``table`` holds text, and lacks the column of files. A column whose role is unclear is refused.
    """
    table = table.loc[:, [not re.match(rf"_|{CHANCE}", heading) for heading in table.columns]]
    spare = {heading: column.mask(is_missing(column)) for heading, column in table.items()}
    spare = {h: column for h, column in spare.items() if column.notna().any() or kind(h)}
    found: dict[str, tuple[str, pd.Series]] = {}

    def settle(role: str, candidates: dict[str, pd.Series]) -> None:
        if candidates:
            heading = _choose(candidates, role, name)
            found[role] = heading, candidates[heading]
            for each in candidates:
                del spare[each]

    splits = {heading: _as_split(heading, column, name) for heading, column in spare.items()}
    settle("split", {heading: parts for heading, parts in splits.items() if parts is not None})
    for key, role in _ROLES.items():
        if role not in found:
            settle(role, {h: column for h, column in spare.items() if kind(h) == key})
    if "label" not in found and len(flags := _one_hot(spare)):
        chosen = flags.idxmax(axis=1)
        found["label"] = few(flags), chosen.where((flags.sum(axis=1) == 1) & ~is_missing(chosen))
        spare = {heading: column for heading, column in spare.items() if heading not in flags}
    _refuse_unclear(spare, found, name)
    columns = {role: column for role, (_, column) in found.items()}
    return pd.DataFrame(columns, table.index), {role: h for role, (h, _) in found.items()}


def _choose(candidates: dict[str, pd.Series], role: str, name: str) -> str:
    """The role's own name wins over its synonyms, and a column of names over its numbers."""
    if own := [heading for heading in candidates if heading.lower() == role]:
        candidates = {heading: candidates[heading] for heading in own}
    worded = [h for h, column in candidates.items() if not column.dropna().str.isdigit().all()]
    first, *others = candidates.values()
    alike = all(_decides(first, other) and _decides(other, first) for other in others)
    if others and not (alike and (len(worded) == 1 or role != "label")):
        raise _either(candidates, role, name)
    return (worded or list(candidates))[0]


def _as_split(heading: str, column: pd.Series, name: str) -> pd.Series | None:
    values, part = column.dropna().unique(), part_named(re.sub(r"(?i)^is.?", "", heading))
    if part and heading.lower() != "valid" and {v.lower() for v in values} <= set(_FLAGS):
        answers = {True: part, False: "test" if part == "train" else "train"}
        return column.str.lower().map(_FLAGS).map(answers)
    if heading.lower() == "label" or not len(values):
        return None
    loosely = kind(heading) == "split" or any(part_named(v) == "train" for v in values[:100])
    parts = {value: part_named(value, loosely) for value in values[:100]}
    if all(parts.values()):
        return column.map(parts)
    if kind(heading) == "split":
        raise UserError(
            f"In {name}, {heading} holds {few(v for v in parts if not parts[v])}, not train, val "
            f"and test. Change those, or call it _{heading} to leave it unused."
        )
    return None


def _one_hot(columns: dict[str, pd.Series]) -> pd.DataFrame:
    """The columns of 0 and 1, if most rows have a 1 in just one of them."""
    flags = {h: c.str.lower().str.removesuffix(".0").map(_FLAGS) for h, c in columns.items()}
    table = pd.DataFrame({h: c.astype(int) for h, c in flags.items() if c.notna().all()})
    return table if table.shape[1] > 1 and (table.sum(axis=1) == 1).mean() > 0.75 else table[:0]


def _refuse_unclear(
    spare: dict[str, pd.Series], found: dict[str, tuple[str, pd.Series]], name: str
) -> None:
    label_heading, labels = found.get("label", ("", None))
    unclear, unsure = [], kind(label_heading) == "finding" or labels is None
    for heading, column in spare.items():
        words = " ".join(re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+", heading)).lower()
        values = column.dropna()
        if values.empty or _ASIDE.fullmatch(words):
            continue
        if labels is not None:
            said, given = values.map(plain), labels.dropna().map(plain)
            rival = not said.str.isdigit().all() and said.isin(given).mean() > 0.5
            if rival and (said != given.reindex(said.index)).any():
                raise _either({label_heading: labels, heading: column}, "label", name)
            if _decides(labels[values.index], values):
                continue
        groups = 2 <= values.nunique() <= 0.8 * len(values) and len(values) > len(column) / 2
        could_be_patient = "patient" not in found and not values.str.lower().isin(_FLAGS).all()
        if groups and kind(heading) not in _ROLES and (unsure or could_be_patient):
            unclear.append(heading)
    if unclear:
        wanted = ["label"] * unsure + ["patient"] * ("patient" not in found)
        first, others = unclear[0], f" The same goes for {', '.join(unclear[1:])}."
        raise UserError(
            f"In {name}, it is unclear what {first} ({few(spare[first].dropna())}) says of the "
            f"cells. Call it {' or '.join(wanted)} if that is what it holds, or _{first} to leave "
            f"it unused.{others * (len(unclear) > 1)}"
        )


def _decides(first: pd.Series, second: pd.Series) -> bool:
    return bool((second.groupby(first).nunique() <= 1).all())


def _either(candidates: dict[str, pd.Series], role: str, name: str) -> UserError:
    return UserError(
        f"In {name}, {' and '.join(candidates)} could each be the {role}: call the right one "
        f"{role}, and start the other's heading with _."
    )
