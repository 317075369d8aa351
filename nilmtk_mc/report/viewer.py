"""A view of series of watts that zooms from months to minutes, for the macros of `viewer.html`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nilmtk_crf.support.durations import in_hours
from nilmtk_mc.report.packing import pack

SAMPLES_BESIDE_SPAN = 30  # at least, on each side, when the view jumps to a span
MOST_FOCUS_SAMPLES = 1000  # of one span; a longer one is seen from too far to need detail


class Panel(NamedTuple):
    """One plot. `measured` is filled grey and `predicted` is a line; each is a key of a series."""

    title: str
    measured: Hashable | None = None
    predicted: Hashable | None = None
    scale: str | None = None  # panels with the same name here have the same axis of watts


class Span(NamedTuple):
    start: pd.Timestamp
    end: pd.Timestamp

    def surroundings(self, period: int) -> Span:
        """What the view shows when it jumps here."""
        beside = max((self.end - self.start) / 2, pd.Timedelta(SAMPLES_BESIDE_SPAN * period, "s"))
        return Span(self.start - beside, self.end + beside)


class View(NamedTuple):
    """Series of watts on one time-zone-aware `index`, with `period` seconds between samples.

    The reader chooses one of `groups` and sees its panels. `focus` has the spans that the page
    links to, which keep their detail where the rest must be made coarser.
    """

    index: pd.DatetimeIndex
    period: int
    series: Mapping[Hashable, pd.Series]
    groups: Sequence[tuple[str, Sequence[Panel]]]
    focus: Sequence[Span] = ()


def views_data(views: Sequence[View], room: int) -> list[dict[str, Any]]:
    """What the page's script needs for each view, in about `room` bytes altogether."""
    sizes = [len(view.index) * len(view.series) for view in views]
    data = {}
    for done, place in enumerate(np.argsort(sizes)):  # what the small leave goes to the large
        data[place] = _data(views[place], max(1, room // (len(views) - done)))
        room -= len(str(data[place]))
    return [data[place] for place in range(len(views))]


def _data(view: View, room: int) -> dict[str, Any]:
    places = {key: place for place, key in enumerate(view.series)}
    groups = [
        [
            p._asdict() | {"measured": places.get(p.measured), "predicted": places.get(p.predicted)}
            for p in panels
        ]
        for _, panels in view.groups
    ]
    seconds = _seconds(view.index)
    series = [watts.to_numpy() for watts in view.series.values()]
    room = max(1, room - len(str(groups)))
    packed = pack(seconds - seconds[0], view.period, series, _in_focus(view), room)
    detail = "Every sample is here."
    if packed.bin_seconds > view.period:
        detail = f"To keep the file small, steps are {in_hours(packed.bin_seconds)}"
        detail += f", or {in_hours(packed.focus_seconds)} where a link leads" * bool(view.focus)
        detail += ", each with its lowest and highest watts."
    return {
        "start": int(seconds[0]),
        "period": view.period,
        "offsets": _offsets(view.index),
        "edges": packed.edges,
        "traces": packed.traces,
        "groups": groups,
        "detail": detail,
    }


def _in_focus(view: View) -> np.ndarray:
    rows = np.zeros(len(view.index), bool)
    for span in view.focus:
        first, last = (view.index.searchsorted(end) for end in span.surroundings(view.period))
        middle, reach = (first + last) // 2, MOST_FOCUS_SAMPLES // 2
        rows[max(first, middle - reach) : min(last, middle + reach)] = True
    return rows


def _offsets(index: pd.DatetimeIndex) -> list[list[int]]:
    """Each [second, offset from UTC] at which the home's clock changes; the reader's may differ."""
    ends = index[[0, -1]].tz_convert("UTC").floor("15min")
    times = pd.date_range(*ends, freq="15min").tz_convert(index.tz)
    seconds = _seconds(times)
    offsets = _seconds(times.tz_localize(None)) - seconds
    return np.column_stack([seconds, offsets])[np.r_[True, np.diff(offsets) != 0]].tolist()


def _seconds(times: pd.DatetimeIndex) -> np.ndarray:
    return times.as_unit("s").asi8
