"""Checks that the parts of a saved model of the paper preset fit each other."""

from typing import Any

import numpy as np

from nilmtk_crf.paper.labels import JointLabels
from nilmtk_crf.paper.templates import Vocabulary, are_templates
from nilmtk_crf.support.params import is_whole
from nilmtk_crf.support.saving import check_array


def check_stored(labels: JointLabels, vocabulary: Vocabulary, tree: dict[str, Any]) -> None:
    steps = tree["steps_per_unit"]
    if not (steps and all(is_whole(number, 1) for number in [tree["sequence_length"], *steps])):
        raise ValueError("the sequence length and the steps per unit must be whole and above 0.")
    _check_labels(labels)
    _check_vocabulary(vocabulary, len(steps))
    shape = (len(vocabulary) + len(labels), len(labels))
    check_array(tree["weights"], "the weights", shape, np.float32)


def _check_labels(labels: JointLabels) -> None:
    for states in labels.states:
        check_array(states.levels, "the states' levels", (None,), np.float32)
        check_array(states.means, "the states' means", (len(states),), np.float32)
        check_array(states.bounds, "the states' bounds", (len(states) - 1,), np.float32)
    check_array(labels.table, "the joint labels", (None, len(labels.states)), np.uint8)
    if not labels.table.size or (labels.table >= [len(own) for own in labels.states]).any():
        raise ValueError("the joint labels must be made of the appliances' states.")


def _check_vocabulary(vocabulary: Vocabulary, n_signals: int) -> None:
    # A repeated template would number its features twice, beyond the last row of the weights.
    if not (isinstance(vocabulary.templates, list) and are_templates(vocabulary.templates)):
        raise ValueError("the templates must be different lists of offsets.")
    nodes = {
        (signal, template[:length])
        for signal in range(n_signals)
        for template in vocabulary.templates
        for length in range(1, len(template) + 1)
    }
    if vocabulary.keys.keys() != nodes:
        raise ValueError("the features are not those of the templates.")
    for keys in vocabulary.keys.values():
        check_array(keys, "the features", (None,), np.int64)
        if (keys[1:] <= keys[:-1]).any():
            raise ValueError("the features must be in rising order.")
