"""Training by sklearn-crfsuite, on the same features as our own trainers."""

import tempfile
from pathlib import Path

import numpy as np

from nilmtk_crf.paper.likelihood import Problem, transitions_of
from nilmtk_crf.paper.stopping import PATIENCE, Stopping
from nilmtk_crf.support.workers import Workers

MAX_ITERATIONS = 100
BYTES_PER_WEIGHT = 400


def train(problem: Problem, stopping: Stopping, workers: Workers) -> tuple[np.ndarray, list[float]]:
    try:
        from sklearn_crfsuite import CRF
    except ImportError as error:
        raise ImportError("The 'crfsuite' trainer needs: pip install sklearn-crfsuite") from error

    edges = np.cumsum(problem.lengths)[:-1]
    sequences = (
        [[str(row) for row in sample if row >= 0] for sample in features.tolist()]
        for features in np.split(problem.features, edges)
    )
    labels = (list(map(str, labels.tolist())) for labels in np.split(problem.labels, edges))
    weights = np.zeros(problem.shape)
    with tempfile.TemporaryDirectory() as folder:
        crf = CRF(
            algorithm="lbfgs",
            c1=0,
            c2=1 / (2 * problem.C),
            min_freq=0,  # ours are pruned already, and any other value cancels the next two
            all_possible_states=True,
            all_possible_transitions=True,
            max_iterations=stopping.max_iterations,
            period=PATIENCE,
            delta=PATIENCE * stopping.tolerance,
            model_filename=str(Path(folder) / "model.crfsuite"),
        ).fit(sequences, labels)
        for (row, label), weight in crf.state_features_.items():
            weights[int(row), int(label)] = weight
        for (previous, label), weight in crf.transition_features_.items():
            transitions_of(weights)[int(previous), int(label)] = weight
        crf.tagger_.close()
    objectives = [iteration["loss"] for iteration in crf.training_log_.iterations]
    return weights, objectives or [problem.evaluate(weights, workers)[0]]
