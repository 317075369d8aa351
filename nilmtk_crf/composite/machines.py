"""One plug's machine: its phases as recorded, and stretches of it replayed at another pace."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nilmtk_crf.composite.imprint import imprint
from nilmtk_crf.composite.labels import bridged
from nilmtk_crf.composite.strangers import DAY
from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import rolling_max, shifted
from nilmtk_crf.support.compiling import kernel

FULL_SHARE = 0.5  # of a machine's peak: above it the machine heats, or does its main work
EDGE_SHARE, EDGE_WATTS = 0.15, 20  # a change above both is a switch
CYCLING_DUTY = 0.05
FULL, EDGE, RISE = 1, 2, 4  # flags of a sample's phase
CANDIDATES = 12  # of so many random rows, the nearest to a time of day is about an hour off


@dataclass(frozen=True)
class Machine:
    """An appliance over the whole of its recording, pauses and idle days included."""

    clock: np.ndarray  # (samples,) the time of day, from 0 to 1
    watts: np.ndarray  # at the plug, NaN where it has no reading
    imprint: np.ndarray  # (samples, signals) as mains sees it
    phases: np.ndarray  # (samples,) flags
    switches: np.ndarray  # the rows at which it comes on
    rises: np.ndarray  # the rows at which a full phase begins
    off: float  # the most that it draws when off
    size: float  # the watts by which mains knows it; 0 if it never runs

    @classmethod
    def of(cls, home: Recording, watts: np.ndarray, off: float) -> Machine:
        whole = bridged(watts)
        on, share = whole > off, imprint(home, whole)
        peak = np.quantile(whole[on], 0.98) if on.any() else 0.0
        size = float(np.quantile(share[on, 0], 0.9)) if on.any() else 0.0
        full = rolling_max(whole, home.lengths, 1, 1) > max(FULL_SHARE * peak, off)
        before = shifted(whole, home.lengths, -1)
        change = np.abs(whole - before) - EDGE_SHARE * np.maximum(whole, before)
        edge = rolling_max(change, home.lengths, 0, 1) > EDGE_WATTS
        rise = np.diff(full, prepend=True) & full
        phases = (FULL * full + (EDGE * (edge | rise)) + RISE * rise).astype(np.uint8)
        switches = np.flatnonzero(on & (before <= off))
        return cls(
            time_of_day(home), watts, share, phases, switches, np.flatnonzero(rise), off, size
        )

    @property
    def cycles(self) -> bool:
        """Whether it works at full power for much of the day, as a heat pump does."""
        return bool((self.watts > max(self.size / 2, self.off)).mean() > CYCLING_DUTY)

    @cached_property
    def per_watt(self) -> np.ndarray:
        """What a watt of it adds to each signal."""
        return per_watt(self.imprint.T)

    def replay(
        self,
        clock: np.ndarray,
        stretches: np.ndarray,
        splicing: np.ndarray,
        running: float,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Its rows for some homes, which keep its habits: it runs at about its own times of day.

        `clock`, (homes, samples), is their time of day. `stretches`, (homes, 2), says how much
        longer the low and the full phases last. `splicing`, (homes,), is the chance that a full
        phase is swapped for another of the machine's, with all that follows it: a programme then
        gains or loses a phase. A share `running` of the homes has a run for sure.
        """
        homes, shape = np.arange(len(clock)), (len(clock), CANDIDATES)
        candidates = rng.integers(len(self.watts), size=shape)
        if len(self.switches):
            sure = rng.random(len(homes)) < running
            candidates[sure] = rng.choice(self.switches, (sure.sum(), CANDIDATES))
        places = rng.integers(clock.shape[1], size=len(homes))
        apart = np.abs((self.clock[candidates] - clock[homes, places, None] + 0.5) % 1 - 0.5)
        anchors = candidates[homes, apart.argmin(axis=1)]
        chances = rng.random(clock.shape)
        return _walk(self.phases, self.rises, anchors, places, stretches, splicing, chances)


def per_watt(signals: np.ndarray) -> np.ndarray:
    """The slope of each of `signals`, (signals, samples), on the first."""
    together = (signals * signals[0]).sum(axis=1, dtype=np.float64)
    return np.array([1, *together[1:] / max(together[0], 1)], np.float32)


def time_of_day(mains: Recording) -> np.ndarray:
    """Each row's, from 0 to 1, in UTC."""
    firsts = mains.start_times / 1e9 - mains.starts * mains.period
    seconds = np.repeat(firsts, mains.lengths) + np.arange(len(mains)) * mains.period
    return (seconds / DAY % 1).astype(np.float32)


@kernel
def _walk(
    phases: np.ndarray,
    rises: np.ndarray,
    anchors: np.ndarray,
    places: np.ndarray,
    stretches: np.ndarray,
    splicing: np.ndarray,
    chances: np.ndarray,
) -> np.ndarray:
    """Each anchor is put at its place, and the rows are walked from there in both directions.

    A phase is stretched by repeating or skipping steady rows, so switches stay as recorded.
    """
    rows = np.empty(chances.shape, np.int64)
    for home in range(len(rows)):
        for way in (-1, 1):
            row, place = anchors[home], places[home]
            while 0 <= place < chances.shape[1]:
                rows[home, place] = row
                if phases[row] & RISE and chances[home, place] < splicing[home]:
                    row = rises[int(len(rises) * chances[home, place] / splicing[home])]
                pace = 1 / stretches[home, phases[row] & FULL]
                moves = 1 if phases[row] & EDGE else int(pace + chances[home, place])
                for _ in range(moves):
                    row = (row + way) % len(phases)
                    if phases[row] & EDGE:
                        break
                place += way
    return rows
