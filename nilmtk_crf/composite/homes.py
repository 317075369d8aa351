"""Endless made-up homes, each put together from the parts of real ones."""

from dataclasses import dataclass

import numpy as np

from nilmtk_crf.composite.labels import homes
from nilmtk_crf.composite.machines import FULL, Machine, time_of_day
from nilmtk_crf.composite.parts import Parts
from nilmtk_crf.composite.resolution import round_readings
from nilmtk_crf.composite.strangers import panels, strangers, thermostats
from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import rolling_mean, shifted

# Spreads of logarithms, at a variety of 1.
BACKGROUND_SPREAD, SIZE_SPREAD, TIME_SPREAD, GAIN_SPREAD = 0.2, 0.15, 0.35, 0.2
SPLICING = 0.2  # the chance that a phase is swapped, likewise
GAIN_WATTS = 200  # meters disagree on loads below about this, whose power factor is poor
BASE_LOAD_SPREAD = 15.0  # watts
DROPOUT_SHARE, DROPPED_ROWS = 0.1, 0.1  # of the homes, and of their rows
LENGTH_POWER = 0.3  # a home that was recorded ten times as long is drawn twice as often


@dataclass(frozen=True)
class Mix:
    """How far the homes stray from the real ones. Shares are of the homes drawn."""

    lone_variety: float  # of a machine or background that is the only one known; several have 1
    lone_timing: float = 1  # multiplies that variety for the length and order of a machine's phases
    real: float = 0  # a stretch of a real home
    absent: float = 0  # without the appliance
    running: float = 0  # taken around a run of the appliance, since most hours are idle
    crowded: float = 0  # with part of a second background
    lookalikes: bool = True  # whether a strange load may have the size of an appliance


class CompositeHomes:
    def __init__(self, parts: Parts, length: int, mix: Mix) -> None:
        """Homes of `length` samples each."""
        self._parts, self._length, self._mix = parts, length, mix
        background, home = parts.background, parts.background.building_of_rows()
        power = np.ascontiguousarray(background.mains)
        steps = np.minimum(np.abs(power - shifted(power, background.lengths, -1)), 500)
        busy = rolling_mean(steps, background.lengths, length // 8, length // 8)
        weights = np.bincount(home)[home] ** (LENGTH_POWER - 1) * (parts.lived_in[home] + 1e-9)
        self._chances = np.cumsum(weights * (1 + busy / (busy.mean() + 1e-6)))
        self._generating, self._clock = parts.mains.generating(), time_of_day(parts.mains)
        # A thermostat like one of these would differ from the real machine in its label alone.
        cycling = [own for own in parts.machines if all(machine.cycles for machine in own)]
        self._cycling_sizes = [machine.size for own in cycling for machine in own]
        self._edges = np.array([0, *(rows.stop for rows, _ in homes(parts.mains))])

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Recording, np.ndarray]:
        """A recording with one run for each home, and its watts, (samples, appliances)."""
        parts, mix, n_rows = self._parts, self._mix, count * self._length
        rows = self._stretches(count, rng)
        clock, unknown = self._clock[rows], parts.unknown[rows]
        signals, watts = self._backgrounds(rows, rng), np.zeros(unknown.shape, np.float32)
        for appliance, machines in enumerate(parts.machines):
            self._add_machines(machines, clock, signals, watts[..., appliance], rng)
        watts[unknown] = np.nan

        real = rng.random(count) < mix.real
        signals[real], watts[real] = parts.mains.signals[rows[real]], parts.watts[rows[real]]

        sizes = [machine.size for own in parts.machines for machine in own if machine.size]
        period, shape = parts.mains.period, (count, self._length)
        added = strangers(n_rows, period, [] if mix.lookalikes else sizes, rng).reshape(shape)
        added = (added + rng.normal(0, BASE_LOAD_SPREAD, (count, 1))) * ~real[:, None]
        added += thermostats(n_rows, period, sizes or [0], self._cycling_sizes, rng).reshape(shape)
        added = np.where(self._generating[rows], added, np.maximum(added, -signals[..., 0]))
        added -= panels(n_rows, period, rng).reshape(shape)
        signals += added[..., None] * self._per_watt(count, rng)[:, None]
        round_readings(signals, parts.resolutions[self._home_of(rows[:, 0])], rng)
        _drop_readings(signals, rng)

        runs, lengths = np.arange(count), np.full(count, self._length)
        mains = Recording(signals.reshape(n_rows, -1), lengths, np.zeros_like(runs), runs, period)
        return mains, watts.reshape(n_rows, -1)

    def _stretches(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Rows of real homes, (count, length). A home's recording is taken as a loop."""
        middles = np.searchsorted(self._chances, rng.random((count, 1)) * self._chances[-1])
        home = self._home_of(middles)
        first, size = self._edges[home], np.diff(self._edges)[home]
        return first + (middles - first + np.arange(self._length) - self._length // 2) % size

    def _home_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._edges, rows, side="right") - 1

    def _per_watt(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """What a watt of each home's made-up loads adds to the signals, (count, signals).

        Many have an appliance's own power factor, or that alone would pass for the appliance.
        """
        usual = self._parts.per_watt
        if len(usual) == 1:
            return usual[None]
        own = [machine.per_watt for known in self._parts.machines for machine in known]
        likeness = np.minimum(rng.uniform(-0.5, 2, (count, 1)), 1)
        return usual + likeness * (rng.choice(own, count) - usual)

    def _variety(self, n_known: int, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, 1). Most copies of a lone original stay close to it, and a few stray far."""
        if n_known > 1:
            return np.ones((count, 1))
        return self._mix.lone_variety * 2 * rng.random((count, 1)) ** 1.5

    def _backgrounds(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        parts, count = self._parts, len(rows)
        spread = self._variety(parts.lived_in.sum(), count, rng) * BACKGROUND_SPREAD
        signals = parts.background.signals[rows] * _factors(spread, (count, 1), rng)[..., None]
        crowded = np.flatnonzero(rng.random(count) < self._mix.crowded)
        others = self._stretches(len(crowded), rng)
        usable = ~parts.unknown[others].any(axis=(1, 2))  # or an unlabelled appliance would come
        shares = rng.uniform(0.3, 1, len(crowded)) * usable
        signals[crowded] += shares[:, None, None] * parts.background.signals[others]
        return signals

    def _add_machines(
        self,
        machines: list[Machine],
        clock: np.ndarray,
        signals: np.ndarray,
        watts: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """Give each home a stretch of one of the machines, in another size and at another pace."""
        mix = self._mix
        weights = np.array([len(machine.switches) + 1 for machine in machines]) ** LENGTH_POWER
        owners = rng.choice(len(machines), len(signals), p=weights / weights.sum())
        owners[rng.random(len(signals)) < mix.absent] = -1
        for number in np.unique(owners[owners >= 0]):
            machine, own = machines[number], np.flatnonzero(owners == number)
            count, by_phase = len(own), (len(own), 2)
            variety = self._variety(len(machines), count, rng)
            timing = variety * (mix.lone_timing if len(machines) == 1 else 1)
            stretches = _factors(timing * TIME_SPREAD, by_phase, rng)
            rows = machine.replay(clock[own], stretches, SPLICING * timing[:, 0], mix.running, rng)
            sizes = _factors(variety * SIZE_SPREAD, by_phase, rng)
            scales = np.take_along_axis(sizes, machine.phases[rows] & FULL, axis=1)
            plug = machine.watts[rows]
            scales = np.where(plug <= machine.off, 1, scales)
            watts[own] = plug * scales
            share = machine.imprint[rows] * scales[..., None]
            small = np.clip(share[..., 0], 0, GAIN_WATTS)
            share[..., 0] += small * (_factors(variety * GAIN_SPREAD, (count, 1), rng) - 1)
            signals[own] += share


def _factors(
    spread: float | np.ndarray, shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    return np.exp(spread * rng.normal(size=shape).clip(-2.5, 2.5)).astype(np.float32)


def _drop_readings(signals: np.ndarray, rng: np.random.Generator) -> None:
    """In some homes, replace readings by the line between their neighbours, as bridging does."""
    patchy = np.flatnonzero(rng.random(len(signals)) < DROPOUT_SHARE)
    home, row = np.nonzero(rng.random((len(patchy), signals.shape[1] - 2)) < DROPPED_ROWS)
    home = patchy[home]
    signals[home, row + 1] = (signals[home, row] + signals[home, row + 2]) / 2
