"""Sliding-window kernels over runs laid end to end. No window reaches from one run to the next."""

import numpy as np

from nilmtk_crf.support.compiling import kernel


@kernel
def shifted(x: np.ndarray, lengths: np.ndarray, ahead: int) -> np.ndarray:
    """The value `ahead` samples later, or the run's last (or first) one."""
    out, start = np.empty_like(x), 0
    for length in lengths:
        run, moved = x[start : start + length], out[start : start + length]
        for t in range(length):
            moved[t] = run[min(max(t + ahead, 0), length - 1)]
        start += length
    return out


@kernel
def rolling_min(x: np.ndarray, lengths: np.ndarray, before: int, after: int) -> np.ndarray:
    """The minimum from `before` samples earlier to `after` later, in linear time (van Herk)."""
    out, start = np.empty_like(x), 0
    for length in lengths:
        back, ahead = min(before, length - 1), min(after, length - 1)
        width = back + ahead + 1
        to_end = np.full((length // width + 2) * width, np.inf, x.dtype)
        for t in range(length):
            to_end[back + t] = x[start + t]
        from_start = np.empty_like(to_end)
        # Every window is the end of one block of its width and the start of the next.
        for block in range(0, len(to_end), width):
            forwards, backwards = from_start[block : block + width], to_end[block : block + width]
            least = backwards[0]
            for i in range(width):
                forwards[i] = least = min(least, backwards[i])
            least = backwards[width - 1]
            for i in range(width - 1, -1, -1):
                backwards[i] = least = min(least, backwards[i])
        run, window_ends = out[start : start + length], from_start[width - 1 :]
        for t in range(length):
            run[t] = min(to_end[t], window_ends[t])
        start += length
    return out


def rolling_max(x: np.ndarray, lengths: np.ndarray, before: int, after: int) -> np.ndarray:
    return -rolling_min(-x, lengths, before, after)


@kernel
def rolling_mean(x: np.ndarray, lengths: np.ndarray, before: int, after: int) -> np.ndarray:
    out, start = np.empty_like(x), 0
    for length in lengths:
        sums = np.zeros(length + 1)
        for t in range(length):
            sums[t + 1] = sums[t] + x[start + t]
        for t in range(length):
            first, stop = max(t - before, 0), min(t + after + 1, length)
            out[start + t] = (sums[stop] - sums[first]) / (stop - first)
        start += length
    return out


@kernel
def settled_steps(x: np.ndarray, lengths: np.ndarray, noise: float) -> np.ndarray:
    """The size of each step at its row, else 0. Averaging spreads a switch over two samples."""
    steps, start = np.zeros_like(x), 0
    for length in lengths:
        t, stop = start + 1, start + length
        while t < stop:
            change, last = x[t] - x[t - 1], t
            if abs(change) >= noise:
                follows = (x[t + 1] - x[t]) * np.sign(change) if t + 1 < stop else 0.0
                last += follows >= max(noise, 0.05 * abs(change))
                steps[t if change > 0 else last] = x[last] - x[t - 1]
            t = last + 1
        start = stop
    return steps


@kernel
def nearest_steps(steps: np.ndarray, lengths: np.ndarray, least: float, far: int) -> np.ndarray:
    """Size and age of the last step over `least`, and size and wait of the next: (4, samples)."""
    out, start = np.empty((4, len(steps)), steps.dtype), 0
    for length in lengths:
        size, distance = 0.0, far
        for t in range(start, start + length):
            if abs(steps[t]) > least:
                size, distance = steps[t], 0
            out[0, t], out[1, t] = size if distance < far else 0, distance
            distance = min(distance + 1, far)
        size, distance = 0.0, far
        for t in range(start + length - 1, start - 1, -1):
            out[2, t], out[3, t] = size if distance < far else 0, distance
            distance = min(distance + 1, far)
            if abs(steps[t]) > least:
                size, distance = steps[t], 1
        start += length
    return out


@kernel
def repeats(steps: np.ndarray, lengths: np.ndarray, least: float, far: int) -> np.ndarray:
    """At each step over `least`, how many steps within `far` samples are about its size."""
    counts, start = np.zeros_like(steps), 0
    for length in lengths:
        first = stop = 0  # of the run's large steps, those that are near
        rows = [t for t in range(start, start + length) if abs(steps[t]) > least]
        for row in rows:
            while rows[first] < row - far:
                first += 1
            while stop < len(rows) and rows[stop] <= row + far:
                stop += 1
            for i in range(first, stop):
                counts[row] += abs(steps[rows[i]] - steps[row]) < 0.06 * abs(steps[row])
        start += length
    return counts


@kernel
def paired_load(x: np.ndarray, steps: np.ndarray, lengths: np.ndarray, longest: int) -> np.ndarray:
    """The watts of a load that comes on at each rising step and goes off at a like fall."""
    load, start = np.zeros_like(x), 0
    for length in lengths:
        rise = -1
        for t in range(start, start + length):
            if steps[t] > 0:
                rise = t
            elif steps[t] < 0 and rise >= 0 and t - rise <= longest:
                size = min(steps[rise], -steps[t])
                if size > 0.8 * max(steps[rise], -steps[t]):
                    load[rise:t] = size
                    # The first and last samples hold only part of it.
                    load[rise] = min(max(x[rise] - x[rise - 1], 0), size)
                    load[t - 1] = min(max(x[t - 1] - x[t], 0), size)
                    rise = -1
        start += length
    return load
