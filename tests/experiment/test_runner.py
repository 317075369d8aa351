import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import nilmtk.api
import numpy as np
import pandas as pd
import pytest
from nilmtk.disaggregate import CO, Disaggregator, FHMMExact, Mean

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_mc.datasets import simulate_house, write_dataset
from nilmtk_mc.experiment import run_experiment
from nilmtk_mc.results import tidy_results
from tests.datasets import raw
from tests.experiment.conftest import APPLIANCES, stage


class Share(Disaggregator):
    """A third party's model, which pairs rows by position as nilmtk-contrib's do."""

    def __init__(self, params):
        self.MODEL_NAME, self.chunk_wise_training = "Share", False

    def partial_fit(self, mains, appliances):
        total = pd.concat(mains).to_numpy()
        self.shares = {name: (pd.concat(w).to_numpy() / total).mean() for name, w in appliances}

    def disaggregate_chunk(self, mains):
        return [pd.DataFrame({n: s * mains[0].to_numpy().ravel() for n, s in self.shares.items()})]


def known(homes, name, numbers):
    return pd.concat([homes[n] for n in numbers]).dropna(subset=name)


@pytest.mark.parametrize("options", [{}, {"artificial_aggregate": True}])
def test_an_ordinary_experiment_gives_the_results_of_stock_api(tmp_path, options):
    house = simulate_house(2, period=20)
    write_dataset(
        house.drop(house.index[[5, 6, *range(900, 1200), *range(5000, 5100)]]),
        path := tmp_path / "home.h5",
    )

    def results(run):
        methods = {"CO": CO({}), "Mean": Mean({}), "Share": Share({})}
        experiment = raw.experiment(path, 1, house, methods) | options
        experiment["test"]["metrics"] = ["mae", "rmse", "f1score", "f1", "sae"]
        np.random.seed(0)
        return run(experiment)

    ours, stock = results(run_experiment), results(raw.stock_api)
    pd.testing.assert_frame_equal(tidy_results(ours), tidy_results(stock))
    pd.testing.assert_frame_equal(ours.gt_overall, stock.gt_overall, check_freq=False)
    mains = stock.train_mains[0].astype(np.float32)
    pd.testing.assert_frame_equal(ours.train_mains[0], mains, check_freq=False)


def test_each_appliance_trains_on_all_the_rows_that_have_it(experiment, street, caplog):
    _, homes = street
    methods = {"Mean": Mean({}), "Share": Share({}), "CO": CO({}), "FHMM": FHMMExact({})}
    run = run_experiment(experiment | {"methods": methods})
    for name in APPLIANCES:
        rows = known(homes, name, [1, 2])
        np.testing.assert_allclose(run.pred_overall["Mean"][name], rows[name].mean(), rtol=0.02)
        share = run.pred_overall["Share"][name] / run.test_mains[0].iloc[:, 0]
        np.testing.assert_allclose(share, (rows[name] / rows["mains"]).mean(), rtol=0.02)
    assert tidy_results(run)["value"].notna().all()
    assert caplog.text.count("trains on each of") == 1


def test_the_crf_learns_from_homes_with_different_plugs(experiment):
    run = run_experiment(experiment | {"methods": {"CRF": LinearChainCRFDisaggregator({})}})
    errors = (run.pred_overall["CRF"] - run.gt_overall).abs().mean()
    assert (errors < run.gt_overall.mean())[["fridge", "kettle"]].all()


def test_an_appliance_is_scored_where_it_is_metered(experiment, street):
    path, homes = street
    experiment |= {
        "methods": {"Mean": Mean({})},
        "train": stage(path, 3),
        "test": stage(path, 1, 2),
    }
    run = run_experiment(experiment)
    mae = tidy_results(run).query("metric == 'mae'").set_index(["building", "appliance"])["value"]
    assert list(mae.index) == [(1, "fridge"), (1, "microwave"), (2, "kettle"), (2, "microwave")]
    for (number, name), value in mae.items():
        error = (homes[number][name] - homes[3][name].mean()).abs().mean()
        assert value == pytest.approx(error, rel=0.02)
    energy = run.tested["sim", 2].energy
    assert np.isnan(energy.loc["fridge", "Measured"])
    kwh = homes[3]["microwave"].mean() * 1000 * 120 / 3.6e6
    assert energy.loc["microwave", "Mean"] == pytest.approx(kwh, rel=0.02)


def test_an_appliance_that_no_training_building_has_is_refused(experiment, street):
    experiment |= {"methods": {"Mean": Mean({})}, "train": stage(street[0], 1)}
    with pytest.raises(ValueError, match="no training building has 'kettle'"):
        run_experiment(experiment)


def test_a_building_with_none_of_the_appliances_is_left_out(experiment, street, caplog):
    experiment |= {"appliances": ["kettle"], "methods": {"Mean": Mean({})}}
    assert len(run_experiment(experiment).train_mains) == 1
    assert "building 1 has none of the appliances, so it is left out" in caplog.text
    with pytest.raises(ValueError, match=r"test data .* none of the appliances"):
        run_experiment(experiment | {"train": stage(street[0], 2), "test": stage(street[0], 1)})


def test_two_threads_leave_the_process_as_it_was(experiment):
    def state():
        return sys.stdout, sys.stderr, nilmtk.api.DataSet, list(warnings.filters)

    def scores(_):
        return tidy_results(run_experiment(experiment | {"methods": {"Mean": Mean({})}}))

    before = state()
    with ThreadPoolExecutor(2) as threads:
        first, *others = threads.map(scores, range(4))
    assert state() == before
    assert all(first.equals(other) for other in others)
