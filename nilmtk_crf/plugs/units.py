"""Plugs and mains that do not read in watts."""

import numpy as np

from nilmtk_crf.plugs.clock import CONVINCING, find_stretches
from nilmtk_crf.plugs.home import Home
from nilmtk_crf.plugs.switches import LEAST_STEP, SHOWN, Switches, mean_of
from nilmtk_crf.recording import Recording

MOST_KILOWATTS = 50.0  # that a home draws; as watts, it is less than one fridge
MOST_IDLE_KILOWATTS = 3.0
LEAST_ROWS, LEAST_SECONDS = 24, 3600  # to tell the unit of mains

UNITS = {
    1000.0: "it reads in kW",
    0.1: "it reads in tenths of a watt",
    0.001: "it reads in mW",
    -1.0: "its sign is reversed",
}


def check_mains_in_watts(mains: Recording, appliance_watts: float | None = None) -> None:
    """Refuse mains that are in kW, before predicting with a model that was trained in watts.

    `appliance_watts` is the highest level that the model knows, if that is at hand. A model
    whose appliances are all as small as kilowatts was trained in them, and refuses nothing.
    """
    if appliance_watts is not None and 0 < appliance_watts < LEAST_STEP:
        return
    building_of_row = np.repeat(mains.buildings, mains.lengths)
    for building in np.unique(mains.buildings):
        readings = mains.mains[building_of_row == building]
        if looks_like_kilowatts(readings, mains.period):
            raise ValueError(kilowatts_message(building, readings, "the model is in watts"))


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


def kilowatts_message(building: int, mains: np.ndarray, but: str) -> str:
    return (
        f"The mains of building {building + 1} (in the order given) seem to be in kW, but {but}: "
        f"their median is {np.median(mains):.3g} and their peak {mains.max():.3g}. "
        "Multiply them by 1000."
    )


def mend_unit(home: Home, watts: np.ndarray) -> tuple[np.ndarray, str]:
    """The readings in watts, if mains shows the plug's switches in another unit."""
    for factor in _possible_factors(home, watts):
        scaled = watts * np.float32(factor)
        if _is_shown(home, scaled) and (factor == 1000 or not _is_shown(home, watts)):
            return scaled, f"{UNITS[factor]}, so its readings were multiplied by {factor:g}"
    return watts, ""


def _possible_factors(home: Home, watts: np.ndarray) -> list[float]:
    readings = watts[np.isfinite(watts)]
    sizes = np.abs(readings)
    # A few spikes must not hide the unit, so go by the number of readings of each size.
    n_running = np.count_nonzero(sizes > MOST_KILOWATTS / 2)
    n_beyond_mains = np.count_nonzero(watts > 2 * home.most_drawn + 100)
    factors = []
    if n_running < 0.1 * np.count_nonzero((readings > 0) & (readings != np.rint(readings))):
        factors += [1000.0] if np.all((sizes <= MOST_KILOWATTS / 2) | (sizes > 900)) else []
    if n_beyond_mains > 0.1 * n_running:
        factors += [0.1, 0.001]
    if np.count_nonzero(readings < -MOST_KILOWATTS / 2) > 0.9 * n_running:
        factors += [-1.0]
    return factors


def _is_shown(home: Home, watts: np.ndarray) -> bool:
    """Whether mains shows these readings' switches, on time or late."""
    possible = (watts > -LEAST_STEP) & (watts < 2 * np.ptp(home.mains))
    switches = Switches.of(home, np.where(possible, watts, np.nan))
    likeness = switches.likeness_at(0)
    if mean_of(likeness) >= SHOWN and switches.evidence(likeness[:, None]).sum() >= CONVINCING / 2:
        return True
    late = [stretch.rows for stretch in find_stretches(switches) if stretch.lag]
    return sum(rows.stop - rows.start for rows in late) > len(watts) / 4
