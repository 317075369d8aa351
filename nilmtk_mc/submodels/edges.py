"""Hart's edges and their pairs: NILMTK's two loops, compiled, with the same results."""

import numpy as np

from nilmtk_crf.support.compiling import kernel


@kernel
def find_edges(
    watts: np.ndarray, state_threshold: float, noise_level: float
) -> tuple[np.ndarray, np.ndarray]:
    """The first row and the size of each step between steady states, as `find_steady_states`."""
    rows, steps = np.empty(len(watts) + 1, np.int64), np.empty(len(watts) + 1)
    found = start = n_steady = 0
    level = last_level = previous = 0.0
    was_changing = False
    for row in range(len(watts) + 1):
        ended = row == len(watts)
        reading = previous if ended else np.float64(watts[row])
        changing = abs(reading - previous) > state_threshold
        if ended or (changing and not was_changing):
            is_first_state = start == 0 and level > noise_level  # no step led to it
            if abs(level - last_level) > noise_level and not is_first_state:
                rows[found], steps[found] = start, level - last_level
                found += 1
            last_level, start = level, row
        if changing:
            n_steady = 0
        level = (n_steady * level + reading) / (n_steady + 1)
        n_steady, was_changing, previous = n_steady + 1, changing, reading
    return rows[:found].copy(), steps[:found].copy()


@kernel
def pair_edges(
    steps: np.ndarray,
    buffer_size: int,
    min_tolerance: float,
    percent_tolerance: float,
    large_transition: float,
) -> np.ndarray:
    """The mean size of each rising edge and the falling one that ends it, as `PairBuffer`."""
    sizes, found = np.empty(len(steps) // 2), 0
    paired = np.zeros(len(steps), np.bool_)
    buffer = [0][:0]
    for new in range(len(steps)):
        if len(buffer) == buffer_size:
            buffer = [edge for edge in buffer if not paired[edge]][1 - buffer_size :]
        for old in buffer[::-1]:
            larger = max(abs(steps[old]), abs(steps[new]))
            tolerance = min_tolerance if larger < large_transition else percent_tolerance * larger
            if steps[old] > 0 and not paired[old] and abs(steps[old] + steps[new]) < tolerance:
                paired[old] = paired[new] = True
                sizes[found] = (steps[old] + abs(steps[new])) / 2
                found += 1
                break
        buffer.append(new)
    return sizes[:found]
