"""What the trees know about each sample: the shape of mains around it, from seconds to hours."""

from collections.abc import Callable, Iterator

import numpy as np

from nilmtk_crf.boosted.rolling import (
    nearest_steps,
    rolling_max,
    rolling_mean,
    rolling_min,
    settled_steps,
    shifted,
)
from nilmtk_crf.boosted.transitions import step_kinds
from nilmtk_crf.recording import Recording

Rolling = Callable[[np.ndarray, np.ndarray, int, int], np.ndarray]

MINUTE, HOUR = 60, 3600
CONTEXT = 12 * HOUR  # no feature looks further, in either direction

LAGS = (1, 2, 4, 8, 16, 32, 64)  # samples
FLOOR_SPANS = (2 * MINUTE, 10 * MINUTE, 30 * MINUTE, 2 * HOUR)
LASTING_SPANS = (30 * MINUTE, HOUR)
PULSE_SPANS = (4 * MINUTE, 10 * MINUTE, 30 * MINUTE, 2 * HOUR)
RIPPLE_SPANS = (10 * MINUTE, 40 * MINUTE)
SHARE_SPANS = (15 * MINUTE, 45 * MINUTE, 90 * MINUTE)
PHASE_DELAYS = (15 * MINUTE, 30 * MINUTE, 45 * MINUTE, HOUR)
SLOW_LAGS = (5 * MINUTE, 15 * MINUTE, 30 * MINUTE)
STEP_NOISE, STEP_SIZES = 15.0, (30.0, 300.0)  # watts

POWER, PULSES = 0, slice(1, 1 + len(PULSE_SPANS))  # their places among the features


class Features:
    """A recording's features, one array each. All but `near` are the same for every appliance."""

    def __init__(self, mains: Recording) -> None:
        self.lengths, self._period = mains.lengths, mains.period
        power, *others = np.ascontiguousarray(mains.signals.T)
        self.power, self.step_kinds = power, step_kinds(power, mains.lengths)
        self._pulses = [self._pulse(power, span) for span in PULSE_SPANS]
        self.common = list(self._of_power(power))
        for signal in others:
            self.common += self._of_other(signal)

    def near(self, watts: float) -> list[np.ndarray]:
        """When, before and after, a load of about `watts` was on: the phases of a programme."""
        load = self._pulses[-1]
        inside = ((load > 0.9 * watts) & (load < 1.1 * watts + 150)).astype(np.float32)
        shares = [m for span in SHARE_SPANS for m in self._each_side(rolling_mean, inside, span)]
        half = self._samples(PHASE_DELAYS[0] / 2)
        phases = rolling_mean(np.minimum(self._pulses[2], watts), self.lengths, half, half)
        return shares + [m for delay in PHASE_DELAYS for m in self._both_ways(phases, delay)]

    def _of_power(self, x: np.ndarray) -> Iterator[np.ndarray]:
        lengths, context = self.lengths, self._samples(CONTEXT)
        yield x
        yield from self._pulses
        for lag in LAGS:
            yield x - shifted(x, lengths, -lag)
            yield x - shifted(x, lengths, lag)
        for span in FLOOR_SPANS:
            yield from (x - floor for floor in self._each_side(rolling_min, x, span))
            yield from (peak - x for peak in self._each_side(rolling_max, x, span))

        base_load = rolling_min(x, lengths, context, context)
        steady = x - self._pulses[1]  # mains without its short pulses
        yield x - base_load
        yield steady - base_load
        yield from (steady - floor for floor in self._each_side(rolling_min, x, HOUR))
        for span in LASTING_SPANS:  # small loads that stay on while others come and go
            yield from (floor - base_load for floor in self._each_side(rolling_min, x, span))
        for lag in SLOW_LAGS:
            yield from (steady - other for other in self._both_ways(steady, lag))

        # Motors make small, restless changes. Large ones are other loads switching.
        change = np.abs(x - shifted(x, lengths, -1))
        ripple = np.minimum(change, 100) * (change < 300)
        yield rolling_mean(change, lengths, 2, 2)
        for span in RIPPLE_SPANS:
            yield from self._each_side(rolling_mean, ripple, span)

        steps = settled_steps(x, lengths, STEP_NOISE)
        for least in STEP_SIZES:
            last_size, age, next_size, wait = nearest_steps(steps, lengths, least, context)
            yield from (last_size, age, next_size, wait, age + wait)

    def _of_other(self, signal: np.ndarray) -> Iterator[np.ndarray]:
        lengths, context = self.lengths, self._samples(CONTEXT)
        yield signal
        yield signal - rolling_min(signal, lengths, context, context)
        yield signal / np.maximum(self.power, 1)
        for lag in LAGS[:4]:
            yield signal - shifted(signal, lengths, -lag)
            yield signal - shifted(signal, lengths, lag)
        for span, watts in zip(PULSE_SPANS, self._pulses, strict=True):
            pulse = self._pulse(signal, span)
            yield from (pulse, pulse / (watts + STEP_NOISE))
            yield from (signal - floor for floor in self._each_side(rolling_min, signal, span))

    def _pulse(self, x: np.ndarray, span: float) -> np.ndarray:
        """The height of whatever is on for less than `span`: x less its morphological opening."""
        half = self._samples(span) // 2
        floor = rolling_min(x, self.lengths, half, half)
        return x - rolling_max(floor, self.lengths, half, half)

    def _each_side(self, rolling: Rolling, x: np.ndarray, span: float) -> list[np.ndarray]:
        width = self._samples(span)
        return [rolling(x, self.lengths, width, 0), rolling(x, self.lengths, 0, width)]

    def _both_ways(self, x: np.ndarray, delay: float) -> list[np.ndarray]:
        lag = self._samples(delay)
        return [shifted(x, self.lengths, -lag), shifted(x, self.lengths, lag)]

    def _samples(self, seconds: float) -> int:
        return max(2, round(seconds / self._period))
