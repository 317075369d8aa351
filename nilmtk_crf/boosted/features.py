"""What the trees know about each sample: the shape of mains around it, from seconds to hours.

A saved model names its features. So a name keeps its meaning, and a changed feature gets a new one.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from nilmtk_crf.boosted.transitions import step_kinds
from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import (
    nearest_steps,
    paired_load,
    repeats,
    rolling_max,
    rolling_mean,
    rolling_min,
    settled_steps,
    shifted,
)

Rolling = Callable[[np.ndarray, np.ndarray, int, int], np.ndarray]
Named = Iterator[tuple[str, np.ndarray]]

MINUTE, HOUR = 60, 3600
CONTEXT = 12 * HOUR  # no feature looks further, in either direction

LAGS = (1, 2, 4, 8, 16, 32, 64)  # samples
FLOOR_SPANS = (2 * MINUTE, 10 * MINUTE, 30 * MINUTE, 2 * HOUR)
LASTING_SPANS = (30 * MINUTE, HOUR)
PULSE_SPANS = (4 * MINUTE, 10 * MINUTE, 30 * MINUTE, 2 * HOUR)
RIPPLE_SPANS = (10 * MINUTE, 40 * MINUTE)
SHARE_SPANS = (15 * MINUTE, 45 * MINUTE, 90 * MINUTE, 6 * HOUR)
PHASE_DELAYS = (15 * MINUTE, 30 * MINUTE, 45 * MINUTE, HOUR)
SLOW_LAGS = (5 * MINUTE, 15 * MINUTE, 30 * MINUTE)
STEP_NOISE, STEP_SIZES = 15.0, (30.0, 300.0)  # watts
REPEAT_SPAN, LEAST_REPEATS = 6 * HOUR, 5

GROUPS = ("level", "pulse", "difference", "range", "ripple", "step", "cycling", "programme")
PULSES = [f"pulse under {span}" for span in PULSE_SPANS]


class Features:
    """A recording's features by name. All but `near` are the same for every appliance.

    The first word of a name is its group. Spans in names are seconds, and lags are samples.
    """

    def __init__(self, mains: Recording) -> None:
        self.mains, self.lengths, self._period = mains, mains.lengths, mains.period
        power, *others = np.ascontiguousarray(mains.signals.T)
        self.power, self.step_kinds = power, step_kinds(power, mains.lengths)
        # The most that an appliance can be drawing.
        self.ceiling = np.where(mains.generating(), np.float32(np.inf), power)
        self._pulses = [self._pulse(power, span) for span in PULSE_SPANS]
        self.common = dict(self._of_power(power))
        for number, signal in enumerate(others, 1):
            self.common |= {f"signal {number} {name}": x for name, x in self._of_other(signal)}

    def near(self, least: float, most: float) -> dict[str, np.ndarray]:
        """When, before and after, a load of about these watts was on: a programme's phases."""
        load = self._pulses[-1]
        found: dict[str, np.ndarray] = {}
        inside = ((load > 0.9 * least) & (load < 1.1 * most + 150)).astype(np.float32)
        for span in SHARE_SPANS:
            found.update(self._each_side(f"programme share {span}", rolling_mean, inside, span))
        half = self._samples(PHASE_DELAYS[0] / 2)
        phases = rolling_mean(np.minimum(self._pulses[2], most), self.lengths, half, half)
        for delay in PHASE_DELAYS:
            found.update(self._both_ways(f"programme phase {delay}", phases, self._samples(delay)))
        return found

    def _of_power(self, x: np.ndarray) -> Named:
        lengths, context = self.lengths, self._samples(CONTEXT)
        yield "level mains", x
        yield from zip(PULSES, self._pulses, strict=True)
        for lag in LAGS:
            yield from _less(x, self._both_ways(f"difference lag {lag}", x, lag))
        for span in FLOOR_SPANS:
            yield from _less(x, self._each_side(f"range over floor {span}", rolling_min, x, span))
            for name, peak in self._each_side(f"range under peak {span}", rolling_max, x, span):
                yield name, peak - x

        base_load = rolling_min(x, lengths, context, context)
        steady = x - self._pulses[1]  # mains without its short pulses
        yield "level over base", x - base_load
        yield "level steady over base", steady - base_load
        yield from _less(steady, self._each_side("level steady over floor", rolling_min, x, HOUR))
        for span in LASTING_SPANS:  # small loads that stay on while others come and go
            for name, floor in self._each_side(f"level lasting {span}", rolling_min, x, span):
                yield name, floor - base_load
        for span in SLOW_LAGS:
            others = self._both_ways(f"difference steady {span}", steady, self._samples(span))
            yield from _less(steady, others)

        # Motors make small, restless changes. Large ones are other loads switching.
        change = np.abs(x - shifted(x, lengths, -1))
        ripple = np.minimum(change, 100) * (change < 300)
        yield "ripple now", rolling_mean(change, lengths, 2, 2)
        for span in RIPPLE_SPANS:
            yield from self._each_side(f"ripple small {span}", rolling_mean, ripple, span)

        steps = settled_steps(x, lengths, STEP_NOISE)
        for least in STEP_SIZES:
            size, age, next_size, wait = nearest_steps(steps, lengths, least, context)
            nearest = {"size": size, "age": age, "next size": next_size, "wait": wait}
            for name, values in (nearest | {"gap": age + wait}).items():
                yield f"step over {least:g} {name}", values

        # Thermostats and solar panels, which a home may have got since training.
        yield "level export", np.minimum(base_load, 0)
        counts = repeats(steps, lengths, STEP_SIZES[-1], self._samples(REPEAT_SPAN))
        of_last, _, of_next, _ = nearest_steps(counts, lengths, 0.0, self._samples(REPEAT_SPAN))
        yield "cycling repeats of last", of_last
        yield "cycling repeats of next", of_next
        cycling = paired_load(
            x, steps * (counts >= LEAST_REPEATS), lengths, self._samples(2 * HOUR)
        )
        yield "cycling watts", cycling
        rest = x - cycling
        yield "cycling removed level", rest - base_load
        for span in PULSE_SPANS[1:]:
            yield f"cycling removed {span}", self._pulse(rest, span)

    def _of_other(self, x: np.ndarray) -> Named:
        lengths, context = self.lengths, self._samples(CONTEXT)
        yield "level", x
        yield "level over base", x - rolling_min(x, lengths, context, context)
        yield "level per watt", x / np.maximum(self.power, 1)
        for lag in LAGS[:4]:
            yield from _less(x, self._both_ways(f"difference lag {lag}", x, lag))
        for span, watts in zip(PULSE_SPANS, self._pulses, strict=True):
            pulse = self._pulse(x, span)
            yield f"pulse under {span}", pulse
            yield f"pulse per watt {span}", pulse / (watts + STEP_NOISE)
            yield from _less(x, self._each_side(f"range over floor {span}", rolling_min, x, span))

    def _pulse(self, x: np.ndarray, span: float) -> np.ndarray:
        """The height of whatever is on for less than `span`: x less its morphological opening."""
        half = self._samples(span) // 2
        floor = rolling_min(x, self.lengths, half, half)
        return x - rolling_max(floor, self.lengths, half, half)

    def _each_side(self, name: str, rolling: Rolling, x: np.ndarray, span: float) -> Named:
        width = self._samples(span)
        yield f"{name} before", rolling(x, self.lengths, width, 0)
        yield f"{name} after", rolling(x, self.lengths, 0, width)

    def _both_ways(self, name: str, x: np.ndarray, lag: int) -> Named:
        yield f"{name} before", shifted(x, self.lengths, -lag)
        yield f"{name} after", shifted(x, self.lengths, lag)

    def _samples(self, seconds: float) -> int:
        return max(2, round(seconds / self._period))


def feature_names(n_signals: int, period: float = 1, groups: Sequence[str] = GROUPS) -> list[str]:
    """The groups' features, but the differences that would look past the context at this period."""
    one = np.ones(1, int)
    features = Features(Recording(np.zeros((1, n_signals), np.float32), one, one, one, period))
    too_far = [f"lag {lag} " for lag in LAGS[1:] if lag * period > CONTEXT]
    names = features.common | features.near(0, 0)
    wanted = [name for name in names if name.startswith((*groups, "signal"))]
    return [name for name in wanted if not any(lag in name for lag in too_far)]


def _less(x: np.ndarray, others: Named) -> Named:
    return ((name, x - other) for name, other in others)
