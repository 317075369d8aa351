"""Simulated loads that a home never had in training, but may have later.

Without them the trees take any new large load for the largest that they know.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy  # loads scipy.signal at its first use, which prediction never makes

MINUTE, HOUR, DAY = 60, 3600, 86_400

STRANGERS_A_DAY = 4
STRANGER_WATTS, STRANGER_SECONDS = (100, 4000), (MINUTE, 2 * HOUR)
LOOKALIKE_RATIO = 1.22  # a stranger this close to the appliance's watts is left out

SPELL = 1.5 * DAY  # a thermostat or a set of panels stays for this long
THERMOSTAT_SHARE, SOLAR_SHARE = 0.2, 0.125  # of the spells
THERMOSTAT_WATTS = (600, 4500)
THERMOSTAT_ON, THERMOSTAT_OFF = (6 * MINUTE, 50 * MINUTE), (10 * MINUTE, 90 * MINUTE)
OWN_SIZE_SHARE = 0.4  # of the thermostats: only their rhythm tells them from the appliance
# A larger appliance is known by its size, and copies of it would teach the trees to miss its runs.
OWN_SIZE_WATTS = (THERMOSTAT_WATTS[0], 4000)
SHARP_SHARE = 0.4  # of them: a meter that reports instants, not means, shows sharp edges
PANEL_WATTS, CLOUD_SECONDS = (1000, 5000), (5 * MINUTE, 2 * HOUR)


def strangers(
    n_rows: int, period: float, unlike: Sequence[float], rng: np.random.Generator
) -> np.ndarray:
    """The watts of loads that each run once, and are not the size of any of `unlike`."""
    count = rng.poisson(STRANGERS_A_DAY * n_rows * period / DAY)
    watts = _log_uniform(STRANGER_WATTS, rng, count)
    watts *= _differs(watts, unlike)
    starts = rng.uniform(0, n_rows, count)
    ends = starts + _log_uniform(STRANGER_SECONDS, rng, count) / period
    return _switched(n_rows, starts, ends, watts)


def thermostats(
    n_rows: int,
    period: float,
    like: Sequence[float],
    unlike: Sequence[float],
    rng: np.random.Generator,
) -> np.ndarray:
    """The watts of loads that cycle for days. Some are sized as `like`, and none as `unlike`."""
    total = np.zeros(n_rows, np.float32)
    for spell in _spells(n_rows, period, THERMOSTAT_SHARE, rng):
        length, size = spell.stop - spell.start, rng.choice(like) * rng.lognormal(0, 0.04)
        if not OWN_SIZE_WATTS[0] <= size <= OWN_SIZE_WATTS[1] or rng.random() > OWN_SIZE_SHARE:
            size = _log_uniform(THERMOSTAT_WATTS, rng)[0]
        usual = np.array([rng.uniform(*THERMOSTAT_OFF), rng.uniform(*THERMOSTAT_ON)]) / period
        count = int(length / usual.sum()) + 2
        spans = usual * rng.lognormal(0, 0.4 * rng.random() ** 2, (count, 2))
        switches = spans.cumsum().reshape(count, 2)
        starts, ends = (switches.round() if rng.random() < SHARP_SHARE else switches).T
        watts = size * rng.lognormal(0, 0.04 * rng.random() ** 2, count)
        total[spell] = _switched(length, starts, ends, watts) * _differs(size, unlike)
    return total


def panels(n_rows: int, period: float, rng: np.random.Generator) -> np.ndarray:
    """The watts that solar panels generate, under skies from clear to broken."""
    total = np.zeros(n_rows, np.float32)
    for spell in _spells(n_rows, period, SOLAR_SHARE, rng):
        seconds = np.arange(spell.stop - spell.start) * period
        height = np.sin(2 * np.pi * (seconds / DAY + rng.random())) + rng.uniform(-0.3, 0.4)
        minutes = np.arange(0, seconds[-1] + MINUTE, MINUTE)
        memory = np.exp(-MINUTE / _log_uniform(CLOUD_SECONDS, rng)[0])
        gusts = rng.normal(size=len(minutes))
        weather = scipy.signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], gusts)
        clouds = rng.uniform(0, 0.4) * np.interp(seconds, minutes, weather)
        sun = np.clip(rng.uniform(0.5, 1) + clouds, 0.1, 1)
        total[spell] = rng.uniform(*PANEL_WATTS) * np.maximum(height, 0) * sun
    return total


def _differs(watts: np.ndarray, sizes: Sequence[float]) -> np.ndarray:
    apart = [(watts > size * LOOKALIKE_RATIO) | (watts < size / LOOKALIKE_RATIO) for size in sizes]
    return np.all(apart, axis=0)


def _spells(n_rows: int, period: float, share: float, rng: np.random.Generator) -> Iterator[slice]:
    length = max(round(SPELL / period), 1)
    for start in range(-int(rng.integers(length)), n_rows, length):
        if rng.random() < share:
            yield slice(max(start, 0), min(start + length, n_rows))


def _switched(n_rows: int, starts: np.ndarray, ends: np.ndarray, watts: np.ndarray) -> np.ndarray:
    """Loads that switch within samples, which average the watts before and after."""
    late, rows = np.modf(np.minimum(np.concatenate([starts, ends]), n_rows))
    steps = np.concatenate([watts, -watts])
    shares = np.concatenate([steps * (1 - late), steps * late])
    changes = np.bincount(np.concatenate([rows, rows + 1]).astype(int), shares, n_rows)
    return changes[:n_rows].cumsum().astype(np.float32)


def _log_uniform(
    limits: tuple[float, float], rng: np.random.Generator, count: int = 1
) -> np.ndarray:
    low, high = limits
    return low * (high / low) ** rng.random(count)
