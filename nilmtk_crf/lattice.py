"""Exact inference on a linear chain. Arrays in, arrays out.

Sequences are laid end to end: `scores` is (samples, states) and `lengths` says where each ends.
A path scores the sum of its `scores[t, state]` and `transitions[previous, state]`. A score may
be minus infinity, as long as one state of each sample is not; transitions are finite.

With `kinds`, (samples,) uint8, the transitions vary: the move into sample `t` scores
`transitions[kinds[t], previous, state]`, and moves are counted by kind too.

The kernels release the GIL, so callers use all cores by running them in threads.
"""

import numpy as np

from nilmtk_crf.support.compiling import kernel, vectorised_kernel

# The recursions hold numbers as far apart as exp(2 * the spread of the transitions).
WIDEST_FLOAT32_SPREAD = 35
LEAST_LOCKSTEP_WORK = 2000  # multiplications a step; below this, BLAS costs more than a loop


def count_moves(
    labels: np.ndarray, lengths: np.ndarray, shape: tuple[int, ...], kinds: np.ndarray | None = None
) -> np.ndarray:
    """How often each transition occurs along `labels`, in the transitions' `shape`."""
    moves = (labels[:-1], labels[1:]) if kinds is None else (kinds[1:], labels[:-1], labels[1:])
    cells = np.delete(np.ravel_multi_index(moves, shape), np.cumsum(lengths[:-1]) - 1)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def forward_backward(
    scores: np.ndarray,
    transitions: np.ndarray,
    lengths: np.ndarray,
    kinds: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, float]:
    """State probabilities (samples, states), expected transition counts, and the summed log Z."""
    _check_shapes(scores, transitions, kinds)
    top = float(transitions.max())
    dtype = scores.dtype if top - transitions.min() <= WIDEST_FLOAT32_SPREAD else np.float64
    moves = np.exp(transitions - top, dtype=np.float64).astype(dtype)
    rows, totals = np.empty(scores.shape, dtype), np.empty(len(scores))
    log_z = _subtract_peaks(scores, rows) + top * (len(scores) - np.count_nonzero(lengths))
    np.exp(rows, out=rows)  # numpy's exp and log are vectorised, and numba's are not
    if kinds is None and len(scores) * moves.size > LEAST_LOCKSTEP_WORK * lengths.max(initial=0):
        pairs = _sweep_in_lockstep(rows, moves, lengths, totals)
    else:
        by_kind = _by_kind(moves, kinds, len(scores))
        pairs = _sweep_in_turn(rows, *by_kind, lengths, totals).reshape(moves.shape)
    log_z += np.log(totals, out=totals).sum()
    return rows.astype(scores.dtype, copy=False), pairs * moves, float(log_z)


def viterbi(
    scores: np.ndarray,
    transitions: np.ndarray,
    lengths: np.ndarray,
    kinds: np.ndarray | None = None,
) -> np.ndarray:
    """The best-scoring state of each sample, (samples,)."""
    _check_shapes(scores, transitions, kinds)
    return _best_path(scores, *_by_kind(transitions, kinds, len(scores)), lengths)


def _check_shapes(scores: np.ndarray, transitions: np.ndarray, kinds: np.ndarray | None) -> None:
    """The kernels check no bounds, and the transitions may come from a file."""
    n_states = scores.shape[1]
    n_kinds = () if kinds is None else (max(len(transitions), int(kinds.max(initial=0)) + 1),)
    if not n_states or transitions.shape != (*n_kinds, n_states, n_states):
        raise ValueError(f"transitions of shape {transitions.shape} do not fit {n_states} states.")


def _by_kind(
    transitions: np.ndarray, kinds: np.ndarray | None, n_samples: int
) -> tuple[np.ndarray, np.ndarray]:
    if kinds is None:
        return transitions[None], np.zeros(n_samples, np.uint8)
    return transitions, kinds


@vectorised_kernel
def _subtract_peaks(scores: np.ndarray, out: np.ndarray) -> float:
    """Write each sample's scores less their maximum. Returns the summed maxima."""
    total = 0.0
    for t in range(len(scores)):
        peak = scores[t, 0]
        for j in range(scores.shape[1]):
            peak = max(peak, scores[t, j])
        for j in range(scores.shape[1]):
            out[t, j] = scores[t, j] - peak
        total += peak
    return total


# Both sweeps turn `rows` from likelihoods into state probabilities, write the forward pass's
# scale factors to `totals`, and return the expected transition counts divided by `moves`.


@kernel(error_model="numpy")
def _sweep_in_turn(
    rows: np.ndarray, moves: np.ndarray, kinds: np.ndarray, lengths: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """One sequence after another, in float64: for few states, however long the sequences."""
    n_states, pairs = rows.shape[1], np.zeros(moves.shape)
    priors = np.empty((lengths.max() if len(lengths) else 0, n_states), rows.dtype)
    row, ratios = np.empty(n_states), np.empty(n_states)
    start = 0
    for length in lengths:
        for t in range(start, start + length):
            total, kind = 0.0, kinds[t]
            for j in range(n_states):
                prior = 0.0 if t > start else 1.0
                for i in range(n_states if t > start else 0):
                    prior += rows[t - 1, i] * moves[kind, i, j]
                priors[t - start, j] = prior
                row[j] = prior * rows[t, j]
                total += row[j]
            for j in range(n_states):
                rows[t, j] = row[j] / total
            totals[t] = total
        for t in range(start + length - 1, start, -1):
            for j in range(n_states):
                ratios[j] = rows[t, j] / priors[t - start, j]
            total, kind = 0.0, kinds[t]
            for i in range(n_states):
                pull = 0.0
                for j in range(n_states):
                    pull += moves[kind, i, j] * ratios[j]
                    pairs[kind, i, j] += rows[t - 1, i] * ratios[j]
                row[i] = pull * rows[t - 1, i]
                total += row[i]
            for i in range(n_states):
                rows[t - 1, i] = row[i] / total  # 1, but rounding would add up over a long run
        start += length
    return pairs


@vectorised_kernel
def _sweep_in_lockstep(
    rows: np.ndarray, moves: np.ndarray, lengths: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """All sequences together, so that a step is one matrix product: for many states."""
    n_states, one = len(moves), rows.dtype.type(1)
    # With the longest first, the sequences that reach step t are the first `widths[t]`.
    ranked = np.argsort(-lengths, kind="mergesort")
    starts = (np.cumsum(lengths) - lengths)[ranked]
    widths = np.searchsorted(-lengths[ranked], -np.arange(lengths.max()))
    offsets = np.cumsum(widths) - widths
    forward, priors = np.empty_like(rows), np.empty_like(rows)  # both in order of step

    priors[: widths[0]] = 1
    for t, (here, width) in enumerate(zip(offsets, widths)):  # noqa: B905
        if t:
            before = offsets[t - 1]
            np.dot(forward[before : before + width], moves, priors[here : here + width])
        for rank in range(width):
            sample, row = starts[rank] + t, here + rank
            total = one - one
            for j in range(n_states):
                total += rows[sample, j] * priors[row, j]
            scale = one / total
            for j in range(n_states):
                forward[row, j] = rows[sample, j] * priors[row, j] * scale
            totals[sample] = total

    pairs = np.zeros((n_states, n_states))
    moves_back = moves.T.copy()
    pulls = np.ones((widths[0], n_states), rows.dtype)
    ratios = np.empty_like(pulls)
    for t in range(len(widths) - 1, -1, -1):
        here, width = offsets[t], widths[t]
        for rank in range(width):
            sample, row = starts[rank] + t, here + rank
            total = one - one
            for j in range(n_states):
                total += forward[row, j] * pulls[rank, j]
            scale = one / total
            for j in range(n_states):
                rows[sample, j] = forward[row, j] * pulls[rank, j] * scale
            for j in range(n_states):
                ratios[rank, j] = rows[sample, j] / priors[row, j]
        if t:
            before = offsets[t - 1]
            pairs += forward[before : before + width].T @ ratios[:width]
            np.dot(ratios[:width], moves_back, pulls[:width])
    return pairs


@vectorised_kernel
def _best_path(
    scores: np.ndarray, transitions: np.ndarray, kinds: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    n_states = scores.shape[1]
    path = np.empty(len(scores), np.int32)
    came_from = np.zeros((lengths.max() if len(lengths) else 0, n_states), np.int32)
    best, arriving = np.empty(n_states), np.empty(n_states)
    start = 0
    for length in lengths[lengths > 0]:
        best[:] = scores[start]
        for t in range(1, length):
            for j in range(n_states):
                arriving[j] = -np.inf
            for i in range(n_states):
                leaving, kind = best[i], kinds[start + t]
                for j in range(n_states):
                    score = leaving + transitions[kind, i, j]
                    better = score > arriving[j]
                    arriving[j] = score if better else arriving[j]
                    came_from[t, j] = np.int32(i) if better else came_from[t, j]
            for j in range(n_states):
                best[j] = arriving[j] + scores[start + t, j]
        path[start + length - 1] = best.argmax()
        for t in range(length - 1, 0, -1):
            path[start + t - 1] = came_from[t, path[start + t]]
        start += length
    return path
