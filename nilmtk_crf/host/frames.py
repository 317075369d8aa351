"""NILMTK's frames to arrays and back."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd

from nilmtk_crf.dropouts import interpolated, longest_dropout
from nilmtk_crf.recording import Recording, lengths_of

ACTIVE, APPARENT, REACTIVE = ("power", "active"), ("power", "apparent"), ("power", "reactive")
CURRENT = ("current", "")
MAX_ROWS = 200_000_000
MAX_APPLIANCES = 100
GAP_PERIODS = 1.5  # a longer step between readings is a gap
PERIOD_TOLERANCE = 0.05
LEAST_EQUAL_STEPS = 5  # to show a period; fewer may be gaps


@dataclass(frozen=True)
class Readings:
    """One frame's rows that have mains, in time order."""

    times: np.ndarray  # (rows,) nanoseconds since 1970, UTC
    values: np.ndarray  # (rows, columns) float32: mains, extra signals, then any appliances
    building: int
    timezone: tzinfo | None

    def rows(self, which: slice | np.ndarray) -> Readings:
        return replace(self, times=self.times[which], values=self.values[which])


def as_frames(frames: Any, what: str) -> list[pd.DataFrame]:
    """The frames of a list, each checked to have timestamps."""
    if isinstance(frames, pd.DataFrame | pd.Series):
        raise ValueError(f"{what} must be a list of frames, one per building: wrap it in [ ].")
    checked = [frame.to_frame() if isinstance(frame, pd.Series) else frame for frame in frames]
    for frame in checked:
        if not isinstance(frame, pd.DataFrame):
            raise ValueError(f"{what} must be pandas frames, not {type(frame).__name__}.")
        if len(frame) and not isinstance(frame.index, pd.DatetimeIndex):
            raise ValueError(f"{what} need a DatetimeIndex, not {type(frame.index).__name__}.")
        if len(frame) and frame.index.hasnans:
            raise ValueError(f"{what} have a row without a timestamp.")
    return checked


def check_size(n_rows: int, n_appliances: int = 0) -> None:
    if n_rows > MAX_ROWS:
        raise ValueError(
            f"{n_rows:,} rows are past the limit of {MAX_ROWS:,}. "
            "Use a longer sample period or a shorter window."
        )
    if n_appliances > MAX_APPLIANCES:
        raise ValueError(f"{n_appliances} appliances are past the limit of {MAX_APPLIANCES}.")


def columns_of(frame: pd.DataFrame) -> list[pd.Series]:
    return [column for _, column in frame.items()]


def standard_label(label: Hashable) -> Hashable:
    """Data sets give current the type "", None or "apparent"."""
    quantity = label[0] if isinstance(label, tuple) and label else label
    return CURRENT if quantity == "current" else label


def power_column(
    frame: pd.DataFrame, what: str, prefer: Hashable = ACTIVE, besides: Sequence[Hashable] = ()
) -> pd.Series:
    return frame.iloc[:, list(frame.columns).index(power_label(frame, what, prefer, besides))]


def power_label(
    frame: pd.DataFrame, what: str, prefer: Hashable = ACTIVE, besides: Sequence[Hashable] = ()
) -> Hashable:
    """The label of the column that holds watts. Labels in `besides` are other signals."""
    labels = [label for label in frame.columns if label not in besides]
    for label in (prefer, ACTIVE, APPARENT):
        if labels.count(label) == 1:
            return label
    if len(labels) == 1 and _may_be_watts(labels[0]):
        return labels[0]
    raise ValueError(
        f"Cannot find the power column of {what} among {list(frame.columns)}. It must be "
        f"{ACTIVE} or {APPARENT}, and not an extra signal. API trains on one column only, so "
        "list one type under the experiment's 'power' and the others in 'extra_signals'."
    )


def _may_be_watts(label: Hashable) -> bool:
    return not isinstance(label, tuple) or (label[0] == "power" and label != REACTIVE)


def timestamps(frame: pd.DataFrame) -> np.ndarray:
    return frame.index.as_unit("ns").asi8 if len(frame) else np.empty(0, np.int64)


def align(
    columns: Sequence[pd.Series], building: int, meters: Sequence[pd.Series] = ()
) -> Readings:
    """The timestamps at which all `columns` have a finite reading. Repeated ones are averaged.

    The `meters` follow as further columns, with NaN where they have none.
    """
    times = _tidy(columns[0])[0]
    values = np.empty((len(times), len(columns) + len(meters)), np.float32)
    for position, column in enumerate([*columns, *meters]):
        own_times, readings = _tidy(column)
        if not np.array_equal(own_times, times):
            readings = pd.Series(readings, own_times).reindex(times).to_numpy()
        values[:, position] = readings
    values[np.isinf(values)] = np.nan
    complete = np.asarray(np.isfinite(values[:, : len(columns)]).all(axis=1))
    found = Readings(times, values, building, getattr(columns[0].index, "tz", None))
    return found if complete.all() else found.rows(complete)


def as_numbers(column: pd.Series) -> np.ndarray:
    try:
        return column.to_numpy(np.float32, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {column.name!r} holds something other than numbers.") from error


def _tidy(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    times, readings = timestamps(column), as_numbers(column)
    if (np.diff(times) > 0).all():
        return times, readings
    means = pd.Series(readings).groupby(times).mean()
    return means.index.to_numpy(), means.to_numpy()


def steps_between(times: np.ndarray) -> np.ndarray:
    """Seconds from each timestamp to the next later one."""
    steps = np.diff(np.sort(times, kind="stable"))
    return steps[steps > 0] / 1e9


def sample_period(steps: np.ndarray) -> float:
    # Gaps only lengthen steps, so a low quantile finds the period, and one stray row does not.
    return float(np.quantile(steps, 0.1, method="lower"))


def check_period(steps: np.ndarray, period: float, found_in: str, expected_by: str) -> None:
    """Refuse steps that are plainly those of another period."""
    if not len(steps):
        return
    own = sample_period(steps)
    finer = own < period * (1 - PERIOD_TOLERANCE)
    # An index's `freq` is no evidence: pandas gives one to any two rows that `dropna` leaves.
    regular = np.count_nonzero(steps == own) >= LEAST_EQUAL_STEPS
    coarser = regular and steps.min() > period * (1 + PERIOD_TOLERANCE)
    if finer or coarser:
        raise ValueError(
            f"{found_in} a sample period of {own:g} s, but {expected_by} {period:g} s. "
            "Resample them, or set the experiment's 'sample_rate'."
        )


def bridge(readings: Readings, n_signals: int, period: float) -> Readings:
    """The readings with a row for each sample of a short dropout. Its appliances are NaN."""
    steps = np.diff(readings.times)
    missing = np.ceil(steps / (period * 1e9) - GAP_PERIODS).astype(np.int64)
    missing[(missing < 0) | (missing > longest_dropout(period))] = 0
    if not missing.any():
        return readings
    counts = np.append(missing + 1, 1)  # each reading, and the rows added after it
    check_size(int(counts.sum()))
    place = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    spacing = np.repeat(np.append(steps, 0) // counts, counts)
    values = np.full((len(place), readings.values.shape[1]), np.nan, np.float32)
    values[place == 0] = readings.values
    for signal in range(n_signals):
        values[:, signal] = interpolated(values[:, signal], place > 0)
    return replace(
        readings, times=np.repeat(readings.times, counts) + place * spacing, values=values
    )


def to_recording(
    parts: Sequence[Readings], n_signals: int, period: float
) -> tuple[Recording, np.ndarray]:
    """The mains as gap-free runs, and the appliances' watts as (samples, appliances)."""
    opens_run = [
        np.diff(part.times, prepend=part.times[0] - 2 * round(period * 1e9))
        > GAP_PERIODS * period * 1e9
        for part in parts
    ]
    start_times = [part.times[opens] for part, opens in zip(parts, opens_run, strict=True)]
    signals = np.concatenate([part.values[:, :n_signals] for part in parts])
    watts = np.concatenate([part.values[:, n_signals:] for part in parts])
    recording = Recording(
        signals,
        lengths_of(np.concatenate(opens_run)),
        np.concatenate(start_times),
        np.repeat([part.building for part in parts], [len(times) for times in start_times]),
        period,
        parts[0].timezone,
    )
    return recording, watts


def spread(
    values: np.ndarray, times: np.ndarray, period: float, frame: pd.DataFrame, fill: Any
) -> np.ndarray:
    """`values`, known at `times`, laid on the frame's rows. Rows in a gap get `fill`."""
    wanted = timestamps(frame)
    if np.array_equal(wanted, times):
        return values
    # Bridged rows are evenly spaced, which the frame's own rows of NaN need not be.
    reach = int(GAP_PERIODS / 2 * period * 1e9)
    source = pd.Index(times).get_indexer(wanted, "nearest", tolerance=reach)
    laid = np.full((len(wanted), *values.shape[1:]), fill, values.dtype)
    laid[source >= 0] = values[source[source >= 0]]
    return laid


def appliance_index(appliances: Sequence[Hashable]) -> pd.Index:
    """Names as one flat index: pandas would turn tuples into levels."""
    return pd.Index(list(appliances), dtype=object, tupleize_cols=False)


def to_frames(
    recording: Recording, values: np.ndarray, labels: Sequence[Hashable] = (ACTIVE,)
) -> list[pd.DataFrame]:
    """One NILMTK-style frame of `values`, (samples, labels), for each gap-free run."""
    step = pd.Timedelta(seconds=recording.period)
    columns = pd.MultiIndex.from_tuples(labels, names=["physical_quantity", "type"])
    frames = []
    for run, start in zip(recording.runs(), recording.start_times, strict=True):
        # In UTC, since pandas takes a step of 24 hours in local time for a calendar day.
        times = pd.date_range(pd.Timestamp(start, tz="UTC"), None, run.stop - run.start, step)
        index = times.tz_convert(recording.timezone)
        frames.append(pd.DataFrame(values[run], index, columns, copy=True))
    return frames
