"""A plug that repeats its last reading. Steady loads do too, so more evidence is needed."""

import numpy as np

from nilmtk_crf.plugs.home import Home
from nilmtk_crf.plugs.switches import LEAST_STEP, SHOWN, Switches
from nilmtk_crf.recording import lengths_of
from nilmtk_crf.support.durations import in_hours

SHORTEST_HOLD = 1800  # seconds
LONG_HOLD = 3 * 3600  # seconds, where mains does not rule the reading out
LONGER_THAN_DAYLIGHT = 20 * 3600
TIMES_USUAL = 4  # how much longer than the appliance's long runs or pauses such a hold is
LEAST_CYCLES = 8  # to know how long those are


def mend_stuck(home: Home, watts: np.ndarray) -> tuple[np.ndarray, str]:
    """Unlabel the stretches in which the plug is stuck."""
    plug = _Plug(home, watts)
    stuck = [rows for rows in plug.holds() if plug.is_stuck(rows)]
    if not stuck:
        return watts, ""
    mended = watts.copy()
    mended[np.concatenate(stuck)] = np.nan
    level, total = watts[max(stuck, key=len)[0]], in_hours(sum(map(len, stuck)) * home.period)
    return mended, f"left out {total} in which it is stuck, longest at {level:.0f} W"


class _Plug:
    """A plug's habits: its switches, and the samples beyond which a run or pause is unlike it."""

    def __init__(self, home: Home, watts: np.ndarray) -> None:
        self.home, self.watts = home, watts
        self.rows = np.flatnonzero(np.isfinite(watts))
        self.readings = watts[self.rows]
        switches = Switches.of(home, watts)
        self.shown = switches[switches.likeness_on_time() >= SHOWN]
        size = float(np.median(np.abs(self.shown.sizes))) if len(self.shown) else np.inf
        self.running_from = np.quantile(self.readings, 0.05) + max(size / 4, LEAST_STEP)
        running = self.readings > self.running_from
        lengths = lengths_of(np.r_[True, running[1:] != running[:-1]])
        first_run = int(not running[0])
        runs, pauses = lengths[first_run::2], lengths[1 - first_run :: 2]
        least = home.samples(LONG_HOLD)
        self.long_run = max(TIMES_USUAL * _usual_limit(runs), least)
        self.long_pause = np.inf
        # Only an appliance with a rhythm, such as a fridge, is missed when it stays off.
        usual = _usual_limit(pauses)
        is_regular = np.count_nonzero(pauses >= usual / 3) >= 1.5 * LEAST_CYCLES
        in_rhythm = runs.sum() + pauses[pauses <= usual].sum()
        if is_regular and in_rhythm >= max(
            0.6 * (lengths.sum() - lengths.max()), home.samples(LONGER_THAN_DAYLIGHT)
        ):
            self.long_pause = max(TIMES_USUAL * usual, least)

    def holds(self) -> list[np.ndarray]:
        """The rows of each long stretch of one reading that could be a fault."""
        lengths = lengths_of(np.r_[True, self.readings[1:] != self.readings[:-1]])
        starts = np.cumsum(lengths) - lengths
        shortest = max(self.home.samples(SHORTEST_HOLD), 4)
        least = np.where(self.readings[starts] < LEAST_STEP, self.long_pause, shortest)
        long = lengths >= least
        return [self.rows[a : a + n] for a, n in zip(starts[long], lengths[long], strict=True)]

    def is_stuck(self, rows: np.ndarray) -> bool:
        level = self.watts[rows[0]]
        if np.mean(self.home.most_drawn[rows] < 0.6 * level - LEAST_STEP) > 0.25:
            return True
        outlasts_the_sun = len(rows) >= self.home.samples(LONGER_THAN_DAYLIGHT)
        if outlasts_the_sun and np.mean(self.home.mains[rows] < 0.6 * level - 100) > 0.75:
            return True
        if np.ptp(self.home.mains[rows]) == 0:  # mains is as still, so they agree
            return False
        if level > self.running_from:
            return len(rows) >= self.long_run and not self._switched_at_both_ends(rows)
        return len(rows) >= self.long_pause and self._goes_on_switching(rows)

    def _switched_at_both_ends(self, rows: np.ndarray) -> bool:
        """Whether mains shows the appliance going on before these rows and off after them."""
        reach = 2 * self.home.width
        start, end = self.shown.rows - rows[0], self.shown.rows - rows[-1] - 1
        on = rows[0] == self.rows[0] or ((np.abs(start) <= reach) & (self.shown.sizes > 0)).any()
        off = rows[-1] == self.rows[-1] or ((np.abs(end) <= reach) & (self.shown.sizes < 0)).any()
        return bool(on and off)

    def _goes_on_switching(self, rows: np.ndarray) -> bool:
        """Whether steps that are mostly this appliance's go on in mains at their usual rate."""
        home = self.home
        sizes = np.abs(home.steps[self.shown.rows])
        low, high = np.quantile(sizes, [0.25, 0.9])
        steps = np.abs(home.steps[home.ticks])
        alike = home.ticks[(steps >= low) & (steps <= high)]
        alike = alike[np.isfinite(self.watts[alike])]
        inside = np.count_nonzero((alike >= rows[0]) & (alike <= rows[-1]))
        outside, own = len(alike) - inside, np.count_nonzero((sizes >= low) & (sizes <= high))
        expected = (outside - own / 3) * len(rows) / (len(self.rows) - len(rows))
        return bool(own >= outside / 3 and inside >= max(expected, 3 * LEAST_CYCLES))


def _usual_limit(lengths: np.ndarray) -> float:
    """The length of a long run or pause. The very longest do not count: they may be the faults."""
    return np.sort(lengths)[-2 - len(lengths) // 30] if len(lengths) >= LEAST_CYCLES else np.inf
