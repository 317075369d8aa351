"""The keys and models that NILMTK's and nilmtk-contrib's notebooks use."""

import numpy as np
import pandas as pd
import pytest
import yaml
from nilmtk.disaggregate import CO, FHMMExact, Hart85, Mean

import nilmtk_mc_cli
from nilmtk_mc.datasets import write_dataset
from nilmtk_mc.experiment import run_experiment
from nilmtk_mc.results import tidy_results
from tests.experiment.conftest import stage


def test_the_tutorials_keys_run_on_data_with_gaps(experiment, street, tmp_path):
    home = street[1][3][:1000]
    write_dataset(home.drop(home.index[300:400]), path := tmp_path / "gap.h5")
    methods = {"Mean": Mean({}), "Hart": Hart85({}), "FHMM": FHMMExact({}), "CO": CO({})}
    kinds = ["apparent", "active"]
    experiment |= {"methods": methods, "power": {"mains": kinds, "appliance": kinds}}
    experiment |= {"chunksize": 20000, "DROP_ALL_NANS": False, "pre_trained": False}
    experiment |= {"train": stage(path, 1), "test": stage(street[0], 2, end="2024-01-02")}
    scores = tidy_results(run_experiment(experiment))
    assert len(scores) == 4 * 2 * 3
    assert scores.query("metric == 'mae'")["value"].notna().all()


def test_appliances_may_be_meter_numbers(experiment, street):
    experiment |= {"appliances": [3], "methods": {"Mean": Mean({})}, "train": stage(street[0], 4)}
    watts = run_experiment(experiment).gt_overall["3"]
    assert watts.sum() == pytest.approx(street[1][3]["kettle"].sum(), rel=0.01)


def test_site_only_gives_timestamped_watts(experiment, street, tmp_path):
    homes = street[1]
    write_dataset(homes[4][["mains"]], tmp_path / "mains.h5")
    experiment |= {"site_only": True, "methods": {"Mean": {}}, "train": stage(street[0], 3)}
    experiment |= {"test": stage(tmp_path / "mains.h5", 1)}
    watts = run_experiment(experiment).pred_overall["Mean"]
    assert homes[4].index.isin(watts.index).all()
    np.testing.assert_allclose(watts["fridge"], homes[3]["fridge"].mean(), rtol=0.01)

    (tmp_path / "site.yaml").write_text(yaml.safe_dump(experiment))
    assert nilmtk_mc_cli.main(["run", str(tmp_path / "site.yaml")]) == 0
    written = pd.read_csv(tmp_path / "site-results/watts.csv", parse_dates=["timestamp"])
    assert list(written["timestamp"]) == list(watts.index)
    np.testing.assert_allclose(written[list(watts)], watts, rtol=1e-6)


def test_a_sub_model_may_be_a_dotted_class(experiment, street):
    chained = {"model": "mcnilm", "sub_model": {"fridge": "nilmtk.disaggregate.Mean"}}
    experiment |= {"appliances": ["fridge"], "methods": {"MC": chained}}
    watts = run_experiment(experiment).pred_overall["MC"]["fridge"]
    assert watts.median() == pytest.approx(street[1][1]["fridge"].mean(), rel=0.01)
