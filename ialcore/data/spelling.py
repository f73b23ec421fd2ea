"""How people spell numbers, dates and gaps. Patterns suit both Python's `re` and Arrow's."""

import re
from ast import literal_eval
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import pandas as pd

MISSING = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", r"\N")
# Among words these may be real categories, so they are gaps only among numbers; in lower case.
MISSING_NUMBER = (
    *("na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "<na>", "<null>", "nat", "~"),
    *("-", "--", "–", "—", ".", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"),
)

DECORATION = "^\\+|[$€£¥₹%()]|^(?:USD|EUR|GBP|CHF)|(?:USD|EUR|GBP|CHF)$"
GROUP_GAP = "([0-9])[ '’\u00a0\u202f]([0-9]{3})"
TRAILING_MINUS = "^([0-9.,]+)-$"
EXPONENT = "(?:[eE][-+]?[0-9]+)?"
LEADING = "[1-9][0-9]{0,2}"  # before the first mark for thousands
WITH_POINT = rf"^-?(?:(?:[0-9]+|{LEADING}(?:,[0-9]{{3}})+)(?:\.[0-9]*)?|\.[0-9]+){EXPONENT}$"
WITH_COMMA = rf"^-?(?:(?:[0-9]+|{LEADING}(?:\.[0-9]{{3}})+)(?:,[0-9]*)?|,[0-9]+){EXPONENT}$"

ALIKE = str.maketrans("23456789", "11111111")  # digits that no pattern of a number tells apart
PLAIN = re.compile(r"-?[0-9]+(?:[.,][0-9]*)?")

MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\\.?"
TIME = r"(?:[T ,]+[0-9]{1,2}:[0-9]{2}[0-9:.]* ?(?i:am|pm|z|utc|[-+][0-9:]+)?)?"
DAY_AND_MONTH = r"(0?[1-9]|[1-9][0-9])[-/.](0?[1-9]|[1-9][0-9])[-/.](?:[0-9]{4}|[0-9]{2})"
DATE = (
    rf"^(?:[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|{DAY_AND_MONTH}"
    rf"|[0-9]{{1,2}}\.?[- ]{MONTH},?[- ][0-9]{{2,4}}|{MONTH} [0-9]{{1,2}},? [0-9]{{4}}){TIME}$"
)
YEAR, TWELFTH = "(?:1[6-9]|2[01])[0-9]{2}", "(?:0[1-9]|1[0-2])"
MONTH_OF_YEAR = rf"^(?:{YEAR}[-/]{TWELFTH}|{TWELFTH}/{YEAR}|{MONTH}[- ]{YEAR})$"
MOMENT = f"{DATE}|{MONTH_OF_YEAR}"
SEASON = re.compile("[0-9]{2}([0-9]{2})[-/]([0-9]{2})")
CLOCK = r"^([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]*)?))? ?([aApP][mM])?$"
DURATION = (
    r"^-?(?:[0-9]+ days?(?:,? \+?[0-9]+:[0-9]{2}:[0-9.]+)?|[0-9]+:[0-5][0-9]:[0-5][0-9][0-9.]*)$"
)
TRUTHS = {"true": 1.0, "false": 0.0}

LEVEL_VALUE = re.compile("[-+.,0-9][-+.,0-9: adestyz]*")  # what any number or time is made of
THOUSANDS = re.compile("-?[1-9][0-9]{0,2},[0-9]{3}")  # or three decimals
LEVEL_NUMBER = re.compile(r"[-+]?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(e[-+]?[0-9]{1,2})?")
BYTES = re.compile(r"""b(['"])(?:(?!\1)[ -\[\]-~]|\\[\\'ntr]|\\x[0-9a-f]{2})*\1""")
LEVEL_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ t][0-9][0-9:.z+-]*)?")


def spelled(value: object) -> str:
    """A value's text. 2 and 2.0 are spelled alike, since a gap turns integers into floats."""
    if type(value) is str:
        return value
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def cleaned(text: str) -> str:
    return normalize("NFC", text.strip())


def caseless(text: str) -> str:
    return " ".join(text.casefold().split())


def level_key(text: str) -> tuple[str, object]:
    """The sort of value that a text spells, and the value: equal for 1, 1.0, 01 and True."""
    if BYTES.fullmatch(text):  # as pandas writes them to CSV
        text = spelled(literal_eval(text))
    text = caseless(cleaned(text))
    if text in TRUTHS:
        return "number", TRUTHS[text]
    if not LEVEL_VALUE.fullmatch(text):
        return "word", text
    digits = text if THOUSANDS.fullmatch(text) else text.replace(",", ".")
    if LEVEL_NUMBER.fullmatch(digits):
        number = Decimal(digits)
        # A fraction may have been stored as float32 on one side only.
        return "number", int(number) if number == int(number) else float(np.float32(number))
    span = f"{text}:00" if text.count(":") == 1 else text
    with suppress(ValueError, OverflowError):
        if LEVEL_MOMENT.fullmatch(text):
            return "moment", pd.Timestamp(text.upper()).timestamp()
        if re.match(DURATION, span):
            return "time", pd.Timedelta(span).total_seconds()
    return "word", text


def is_plain(text: str) -> bool:
    """A gap, or a number or a date as programs write them."""
    return text.strip() in MISSING or (
        "," not in text and level_key(text)[0] in ("number", "moment")
    )


def bare(cell: str) -> str:
    """A number without its currency, percent sign or spaces between thousands."""
    if PLAIN.fullmatch(cell):
        return cell
    cell = re.sub(DECORATION, "", cell.strip().replace("−", "-")).strip()
    cell = re.sub(GROUP_GAP, r"\1\2", re.sub(GROUP_GAP, r"\1\2", cell))
    return re.sub(TRAILING_MINUS, r"-\1", cell)


def is_season(cell: str) -> bool:
    """Two years in a row, as in 2010-11, which only looks like a month."""
    found = SEASON.fullmatch(cell.strip())
    return found is not None and (int(found[1]) + 1) % 100 == int(found[2])


def is_gap(cell: str) -> bool:
    return cell.strip() in MISSING or cell.strip().lower() in MISSING_NUMBER


def is_value(cell: str) -> bool:
    """A number or a date, as opposed to a word."""
    number = bare(cell)
    return bool(
        PLAIN.fullmatch(number)
        or re.match(WITH_POINT, number)
        or re.match(WITH_COMMA, number)
        or re.match(DATE, cell.strip())
    )


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells prove, unless they prove none or both."""
    shapes = set("\0".join(cells).translate(ALIKE).split("\0"))
    readings = {
        (bool(re.match(WITH_POINT, n)), bool(re.match(WITH_COMMA, n))) for n in map(bare, shapes)
    }
    point = (True, False) in readings
    comma = (False, True) in readings
    return None if point == comma else "." if point else ","
