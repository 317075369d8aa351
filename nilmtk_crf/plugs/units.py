"""Plugs and mains that do not read in watts."""

import numpy as np

from nilmtk_crf.plugs.clock import mend_clock
from nilmtk_crf.plugs.home import Home
from nilmtk_crf.plugs.switches import LEAST_STEP, Switches, mean_of
from nilmtk_crf.recording import Recording

MOST_KILOWATTS = 50.0  # that a home draws; as watts, it is less than one fridge
MOST_IDLE_KILOWATTS = 3.0
LEAST_ROWS, LEAST_SECONDS = 24, 3600  # to tell the unit of mains
LEAST_SUPPORT = 4.5  # standard errors
LEAST_SUPPORT_FOR_KW = 8.5  # since an idle circuit may echo a thousandth of its neighbour
LIKENESS_SPREAD = 0.3  # the usual standard deviation of one switch's likeness

UNITS = {
    1000.0: "it reads in kW",
    0.1: "it reads in tenths of a watt",
    0.001: "it reads in mW",
    -1.0: "its sign is reversed",
}


def check_mains_in_watts(mains: Recording, appliance_watts: float | None = None) -> None:
    """Refuse one home's mains in kW, before predicting with a model that was trained in watts.

    `appliance_watts` is the highest level that the model knows, if that is at hand. A model
    whose appliances are all as small as kilowatts was trained in them, and refuses nothing.
    """
    if appliance_watts is not None and 0 < appliance_watts < LEAST_STEP:
        return
    if looks_like_kilowatts(mains.mains, mains.period):
        raise in_kilowatts(mains.buildings[0], mains.mains, "the model is in watts")


def looks_like_kilowatts(mains: np.ndarray, period: float) -> bool:
    """Whether these are a lived-in home's readings, a thousand times too small.

    An empty house in watts is steady, or noise, or whole numbers.
    """
    if len(mains) < max(LEAST_ROWS, LEAST_SECONDS / period):
        return False
    if np.mean(np.abs(mains) > MOST_KILOWATTS) > 0.001:
        return False
    lowest, idle, highest = np.quantile(mains, [0.005, 0.1, 0.995])
    loads_switch = highest - lowest > max(0.3 * abs(idle), 8 * np.median(np.abs(np.diff(mains))))
    has_fractions = np.mean(mains != np.rint(mains)) > 0.25
    return bool(idle < MOST_IDLE_KILOWATTS and loads_switch and has_fractions)


def is_dwarfed(home: Home) -> bool:
    """Whether mains stays as small as kilowatts while the plugs draw hundreds of watts."""
    peak = np.abs(home.mains).max()
    if not 0 < peak <= MOST_KILOWATTS:
        return False
    return bool(np.mean((home.plugs > max(100, 50 * peak)).any(axis=1)) > 0.01)


def in_kilowatts(building: int, mains: np.ndarray, but: str) -> ValueError:
    return ValueError(
        f"The mains of building {building + 1} (in the order given) seem to be in kW, but {but}: "
        f"their median is {np.median(mains):.3g} and their peak {mains.max():.3g}. "
        "Multiply them by 1000."
    )


def mend_unit(home: Home, watts: np.ndarray) -> tuple[np.ndarray, str]:
    """The readings in watts, if mains shows the plug's switches best in another unit."""
    factors = _possible_factors(home, watts)
    if not factors:
        return watts, ""
    support = {factor: _support(home, watts * np.float32(factor)) for factor in [1.0, *factors]}
    best = max(support, key=support.__getitem__)
    least = LEAST_SUPPORT_FOR_KW if best == 1000 else LEAST_SUPPORT
    if support[best] < max(1.5 * support[1], least):
        return watts, ""
    return watts * np.float32(best), f"multiplied its readings by {best:g}, since {UNITS[best]}"


def _possible_factors(home: Home, watts: np.ndarray) -> list[float]:
    readings = watts[np.abs(watts) > 0]
    large = readings[np.abs(readings) > MOST_KILOWATTS / 2]
    factors = []
    # Spikes and marks must not hide that the other readings are all small.
    is_small = len(large) < len(readings) and np.all((large > 900) | (large < 0))
    if is_small and not _echoes_another_plug(home, watts):
        factors += [1000.0]
    if watts[watts > 2 * home.most_drawn + 100].sum() > 0.1 * large[large > 0].sum():
        factors += [0.1, 0.001]
    if np.count_nonzero(large < 0) > 0.9 * len(large):
        factors += [-1.0]
    return factors


def _echoes_another_plug(home: Home, watts: np.ndarray) -> bool:
    """Whether small readings follow a plug that is in watts, as crosstalk does."""
    for other in home.plugs.T:
        rows = (np.abs(watts) <= MOST_KILOWATTS / 2) & np.isfinite(other)
        small, large = watts[rows], other[rows].astype(np.float64)
        both_vary = len(small) and np.ptp(small) > 0 and np.ptp(large) > MOST_KILOWATTS
        if both_vary and np.corrcoef(small, large)[0, 1] > 0.7:
            return True
    return False


def _support(home: Home, watts: np.ndarray) -> float:
    """By how many standard errors mains shows these readings' switches better than by chance."""
    possible = (watts > -LEAST_STEP) & (watts < 2 * np.ptp(home.mains))
    readings, _ = mend_clock(home, np.where(possible, watts, np.nan))
    switches = Switches.of(home, readings)
    likeness = switches.likeness_on_time()
    shown = mean_of(likeness)
    by_chance = mean_of(switches.likeness(np.array([-11, -7, -4, 4, 7, 11]) * home.width))
    overdrawn = np.nansum(np.maximum(readings - home.most_drawn, 0))
    if shown < max(1.4 * by_chance, 0.25) or overdrawn > 0.03 * np.nansum(readings):
        return 0.0
    spread = min(LIKENESS_SPREAD, 0.1 + 4 * (1 - shown))  # a few exact matches are enough
    return (shown - by_chance) * np.sqrt(np.isfinite(likeness).sum()) / spread
