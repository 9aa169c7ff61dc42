"""Tables as a spreadsheet can open them."""

import re

import pandas as pd

ENCODING = "utf-8-sig"  # by which Excel knows UTF-8


def as_csv(table: pd.DataFrame, float_format: str) -> str:
    """The table without its index. Text that would pass for a formula gets an apostrophe."""

    def as_text(value: object) -> object:
        return re.sub(r"^(?=\s*[-=+@])", "'", value) if isinstance(value, str) else value

    safe = table.astype(object).map(as_text).rename(columns=as_text)
    return safe.to_csv(index=False, float_format=float_format)
