"""A breakdown as one HTML file that works offline."""

from collections.abc import Hashable, Sequence
from datetime import timedelta, timezone
from itertools import cycle

import pandas as pd

from nilmtk_mc.breakdown import notes, tables, words
from nilmtk_mc.breakdown.meter import DAY, HOUR
from nilmtk_mc.breakdown.parts import ALWAYS_ON, BOUGHT, UNEXPLAINED, Breakdown
from nilmtk_mc.report.page import render
from nilmtk_mc.report.viewer import Panel, Span, View, views_data

TITLE = "Where your electricity goes"
VIEW_BYTES = 5_000_000
MOST_RUNS = 300  # of one appliance; the CSV file has them all
MOST_DAYS = 45  # in one list; more are folded into months
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
GREYS = {ALWAYS_ON: "#57606a", UNEXPLAINED: "#c9ccd1"}
UNKNOWN_ZONE = timezone(timedelta(0), "the file's own time")


def page_of(
    breakdown: Breakdown, price: words.Price | None, source: str, credits: Sequence[str]
) -> bytes:
    """`source` says what was read, and `credits` what the model learned from."""
    meter, totals = breakdown.meter, tables.totals(breakdown, None)
    found = list(totals.loc[list(breakdown.found), "kWh"].sort_values(ascending=False).index)
    parts = [*found, *(name for name in GREYS if name in breakdown.watts)]
    days, runs = tables.by_day(breakdown), {name: _latest_runs(breakdown, name) for name in found}
    view = _view(breakdown, found, [span for own in runs.values() for span, _ in own])
    is_daily = meter.period <= DAY
    months = days.groupby(days.index.to_period("M"))
    return render(
        "breakdown.html",
        TITLE,
        breakdown=breakdown,
        meter=meter,
        bought=totals.loc[BOUGHT, "kWh"],
        n_days=meter.seconds / DAY,
        totals=totals.loc[parts],
        has_ranges=totals["kWh low"].notna().any(),
        always_on_watts=breakdown.watts[ALWAYS_ON].mean() if ALWAYS_ON in parts else None,
        colours=dict(zip(breakdown.verdicts, cycle(COLOURS))) | GREYS,
        without_figure={n: v for n, v in breakdown.verdicts.items() if n not in breakdown.found},
        days=days[parts],
        is_daily=is_daily,
        hours_read=days[tables.HOURS_READ],
        months=[own[parts] for _, own in months] if len(days) > MOST_DAYS and is_daily else [],
        hours=tables.by_hour(breakdown)[parts].reindex(range(DAY // HOUR)).fillna(0),
        runs=runs,
        view=view,
        views=views_data([view], VIEW_BYTES),
        price=price,
        source=source,
        credits=credits,
        notes=notes,
        words=words,
    )


def _latest_runs(breakdown: Breakdown, name: str) -> list[tuple[Span, float]]:
    runs = breakdown.runs[name][::-1][:MOST_RUNS]
    times = (_with_zone(pd.DatetimeIndex(runs[end])) for end in ("start", "end"))
    return [(Span(*ends), kwh) for *ends, kwh in zip(*times, runs["kWh"], strict=True)]


def _view(breakdown: Breakdown, found: Sequence[str], focus: Sequence[Span]) -> View:
    """First all that was found, and then each appliance alone, drawn over the meter's readings."""
    mains = breakdown.meter.watts
    series: dict[Hashable, pd.Series] = {("meter",): mains}
    series |= {name: breakdown.found[name].likeliest.reindex(mains.index) for name in found}
    alone = {name: Panel(words.sentence_case(name), None, name) for name in found}
    whole = Panel("Your meter", ("meter",))
    if found:
        series["all",] = sum(series[name] for name in found)
        whole = Panel("Your meter in grey, the appliances found in blue", ("meter",), ("all",))
    groups = [("All appliances", [whole, *alone.values()])]
    for name, panel in alone.items():
        over = Panel(f"Your meter in grey, {name} in blue", ("meter",), name)
        groups.append((panel.title, [over, panel]))
    return View(_with_zone(mains.index), round(breakdown.meter.period), series, groups, focus)


def _with_zone(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """In a zone whose name a householder can read. "Etc/GMT-1" is an hour ahead of GMT."""
    if str(times.tz).startswith("Etc/"):
        return times.tz_convert(timezone(times[0].utcoffset()))
    return times if times.tz else times.tz_localize(UNKNOWN_ZONE)
