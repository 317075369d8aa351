"""nilmtk-mc breakdown"""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import nilmtk_mc
from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.neural import PRETRAINED, folder_of
from nilmtk_mc.breakdown import notes, tables, words
from nilmtk_mc.breakdown.meter import Meter
from nilmtk_mc.breakdown.page import page_of
from nilmtk_mc.breakdown.parts import Breakdown
from nilmtk_mc.datasets import names
from nilmtk_mc.datasets.homes import Request, read_homes
from nilmtk_mc.report.page import write_page
from nilmtk_mc.shipped.card import card_of
from nilmtk_mc.user_files.writing import check_output, write_csv

PAGE = "breakdown.html"
TABLES = ("totals.csv", "days.csv", "hours.csv", "runs.csv", "watts.csv")


def main(
    data: Path,
    output: Path | None,
    overwrite: bool,
    model: str = PRETRAINED,
    price: str | None = None,
    appliances: list[str] | None = None,
    building: int | None = None,
    start: str | None = None,
    end: str | None = None,
    **csv_options: Any,
) -> None:
    tariff = None if price is None else words.Price.parse(price)
    if not data.is_file():
        raise FileNotFoundError(f"there is no file {data}")
    output = output or data.with_name(f"{Path(data.name.removesuffix('.gz')).stem}-breakdown")
    for name in (PAGE, *TABLES):
        check_output(output / name, overwrite, [data])
    fitted = nilmtk_mc.load_model(folder_of(model))
    fitted.params["estimate"] = "median"  # runs are read from it, whatever the model was saved with
    card, wanted = card_of(fitted, folder_of(model)), _wanted(fitted, appliances)

    request = Request((), start, end, fitted.sample_period_, or_coarser=True)
    [home] = read_homes(data, None if building is None else [building], request, csv_options)
    print(home.summary, end="\n\n", flush=True)
    breakdown = Breakdown(Meter(home.mains, home.period), fitted, card.rules, wanted)

    # The page may be shared, and the path may hold a user's name.
    page = page_of(breakdown, tariff, home.summary.replace(str(data), data.name), card.credits)
    totals = tables.totals(breakdown, tariff.amount if tariff else None)
    rest = tables.by_day, tables.by_hour, tables.runs, tables.watts
    for name, table in zip(TABLES, [totals, *(make(breakdown) for make in rest)], strict=True):
        write_csv(table.round(1 if name == "watts.csv" else 3).reset_index(), output / name)
    write_page(page, output / PAGE)

    print(_in_words(totals, tariff))
    for note in filter(None, [notes.why_no_appliances(breakdown), *notes.cautions(breakdown)]):
        print(f"\n{textwrap.fill(note, 100)}")
    print(f"\nOpen {output / PAGE} in a browser. Beside it are {', '.join(TABLES)}.")


def _wanted(model: ArrayDisaggregator, given: Sequence[str] | None) -> list[str]:
    """The model's appliances that the home has, and any other real types that were named."""
    known = list(map(names.label, model.appliances_))
    wanted = []
    for name in given or known:
        try:
            wanted.append(names.find_name(known, name))
        except names.NoAppliance:
            if name not in known and names.type_and_instance(name)[0] == "unknown":
                raise
            wanted.append(name if name in known else names.usual_name(name))
    if set(known).isdisjoint(wanted):
        raise names.no_appliance(wanted[0], known)
    return list(dict.fromkeys(wanted))


def _in_words(totals: pd.DataFrame, price: words.Price | None) -> str:
    lines, width = [], max(map(len, totals.index))
    for name, row in totals.iterrows():
        text = row["result"]
        if pd.notna(row["kWh"]):
            text = f"{words.amount(row['kWh']):>6} kWh"
            if price and pd.notna(row["cost"]):
                text += f"  {price.of(row['kWh']):>8}"
            if pd.notna(row["kWh low"]):
                low, high = map(words.amount, row[["kWh low", "kWh high"]])
                text += f"  (likely {low} to {high} kWh)"
        lines.append(f"{name:<{width}}  {text}")
    return "\n".join(lines)
