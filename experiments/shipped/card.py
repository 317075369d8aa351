"""The card's numbers, as data for the package and as tables for the manual."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from experiments.shipped.rules import fit_rules, judged, weights
from experiments.shipped.terms import CREDITS
from experiments.shipped.trials import AS_RECORDED, LONG, SOLAR, TAKEN_OUT
from nilmtk_mc.shipped.card import Card, Rules
from nilmtk_mc.shipped.homes import data_set_in

MEASURED = re.compile(r"(?s)(?<=<!-- card -->\n).*?(?=<!-- end of card -->)")
DIGITS = {"MAE": 1, "always-off MAE": 1, "F1": 2, "true kWh": 1, "kWh": 1, "confidence": 2}


def card_from(scores: pd.DataFrame, trained_on: Sequence[str], recipe: dict[str, Any]) -> Card:
    rules, scores = fit_rules(scores), judged(scores)
    months = scores[(scores["case"] == AS_RECORDED) & (scores["days"] == LONG)]
    by_home = months.groupby(["appliance", "home"])[list(DIGITS)].mean()
    by_appliance = by_home.groupby("appliance")[list(DIGITS)[:3]].mean()
    by_appliance.insert(0, "homes", by_home.groupby("appliance").size())
    tables = {
        "Errors by appliance": by_appliance.round(DIGITS),
        "Errors by home": by_home.round(DIGITS),
        "The ranges": _ranges(rules),
        "How often a figure is given, and its range holds": _coverage(scores),
    }
    data_sets = {data_set_in([home], CREDITS) for home in trained_on}
    return Card(
        trained_on=list(trained_on),
        credits=[credit for name, credit in CREDITS.items() if name in data_sets],
        rules=rules,
        recipe=recipe,
        tables={title: records(table) for title, table in tables.items()},
    )


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.reset_index().replace({np.nan: None}).to_dict("records")


def as_markdown(card: Card) -> str:
    parts = [
        f"It learned from: {', '.join(card.trained_on)}.",
        f"A figure is given from a confidence of {card.rules.least_confidence:g}.",
        *(f"### {title}\n\n" + "\n".join(lines_of(rows)) for title, rows in card.tables.items()),
        "### Credits\n\n" + "\n".join(f"- {credit}" for credit in card.credits),
    ]
    return "\n" + "\n\n".join(parts) + "\n\n"


def with_card(page: str, card: Card) -> str:
    """A page of the manual, with the card between its two marks."""
    return MEASURED.sub(lambda _: as_markdown(card), page)


def lines_of(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    """A Markdown table."""
    titles = [key if key == "kWh" else key[0].upper() + key[1:] for key in rows[0]] if rows else []
    cells = [["-" if value is None else str(value) for value in row.values()] for row in rows]
    for row in [titles, ["---"] * len(titles), *cells]:
        yield f"| {' | '.join(row)} |"


def _ranges(rules: Rules) -> pd.DataFrame:
    factors = pd.DataFrame({f"{days:g} days": own for days, own in rules.factors.items()})
    factors[SOLAR] = [rules.factor(name, LONG, generates=True) for name in factors.index]
    return factors.map(lambda own: f"{1 / own:.0%} to {own:.0%}").rename_axis("appliance")


def _coverage(scores: pd.DataFrame) -> pd.DataFrame:
    rows = {}
    for (case, days), own in scores.groupby(["case", "days"]):
        weight = weights(own)
        shown, held = weight @ own["shown"], weight @ own["in range"]
        rows[case, days] = {
            "machines": round(weight.sum()),
            "trials": len(own),
            "figure given": f"{shown / weight.sum():.0%}",
            "range holds": f"{held / shown:.0%}" if shown and case != TAKEN_OUT else None,
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis(["case", "days"])
