from types import SimpleNamespace

import pandas as pd

from nilmtk_mc.results import tidy_results


def test_tidy_results_untangle_underscores_and_chunks():
    scores = pd.DataFrame({"CO": [1.0]}, pd.MultiIndex.from_tuples([("sockets", 2)]))
    api = SimpleNamespace(
        test_datasets_dict={"a_1": {"buildings": {1: {}, 11: {}}}},
        metrics=["state_accuracy"],
        chunk_size=100,
        errors_keys=["a_1_1_0_state_accuracy", "a_1_11_3_state_accuracy"],
        errors=[scores, scores * 2],
    )
    assert tidy_results(api).to_numpy().tolist() == [
        ["a_1", 1, 0, "CO", "sockets 2", "state_accuracy", 1],
        ["a_1", 11, 3, "CO", "sockets 2", "state_accuracy", 2],
    ]
