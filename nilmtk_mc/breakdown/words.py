"""Amounts, prices and times as a householder would write them."""

import math
import re
from typing import NamedTuple, Self

import pandas as pd

PRICE = re.compile(r"\s*([^\d\s.,+-]{0,4})\s*(\d{1,9}(?:[.,]\d+)?|\.\d+)\s*([^\d\s.,+-]{0,4})\s*")


class Price(NamedTuple):
    """Of one kWh, with the currency's sign on the side where it was written."""

    before: str
    amount: float
    after: str

    @classmethod
    def parse(cls, text: str) -> Self:
        # A shell turns $0.28 into its own name and ".28".
        if not (found := PRICE.fullmatch(text)) or (found[1].isalpha() and found[2][0] == "."):
            raise ValueError(
                f"--price takes the price of one kWh, such as 0.28, '$0.28' or 28p, not {text!r}"
            )
        number = float(found[2].replace(",", "."))
        return cls("£", number / 100, "") if found[3] == "p" else cls(found[1], number, found[3])

    def of(self, kwh: float) -> str:
        cost = kwh * self.amount
        return f"{self.before}{cost:,.{0 if cost >= 100 else 2}f}{self.after}"

    def __str__(self) -> str:
        return f"{self.before}{self.amount:g}{self.after}"


def amount(kwh: float) -> str:
    """With two or three digits, since an estimate has no more."""
    return f"{kwh:,.{0 if kwh >= 10 else 1 if kwh >= 1 else 2}f}"


def share(part: float) -> str:
    return f"{part:.0%}" if part >= 0.005 or part == 0 else "under 1%"


def length(seconds: float) -> str:
    """Such as "30 seconds", "1 minute", "1.5 hours" or "28 days"."""
    units = [("day", 86400, 2), ("hour", 3600, 1), ("minute", 60, 1), ("second", 1, -math.inf)]
    unit, size = next((unit, size) for unit, size, least in units if seconds >= least * size)
    count = round(seconds / size, 0 if seconds >= 10 * size else 1)
    return f"{count:,g} {unit}{'' if count == 1 else 's'}"


def every(seconds: float) -> str:
    return f"every {length(seconds).removeprefix('1 ')}"


def date(time: pd.Timestamp, with_year: bool = True) -> str:
    return f"{time:%a} {time.day} {time:%b}" + f" {time.year}" * with_year


def sentence_case(name: str) -> str:
    return name[:1].upper() + name[1:]
