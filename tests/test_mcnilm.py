from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from nilmtk.disaggregate import CO
from pandas.testing import assert_frame_equal

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.host import metrics
from nilmtk_mc import MCNILM, load_model
from tests.helpers import (
    ACTIVE,
    LOADS,
    SavableShare,
    Share,
    fitted,
    frame,
    home,
    meters,
    predict,
    recording,
)

NAMES = list(LOADS)


class Spy(Share):
    calls = None

    def partial_fit(self, train_main, train_appliances):
        Spy.calls.append((pd.concat(train_main), train_appliances[0][0]))
        super().partial_fit(train_main, train_appliances)


@pytest.fixture
def calls():
    Spy.calls = []
    return Spy.calls


def test_length_one_equals_independent_models():
    chained = fitted(MCNILM({"max_length": 1, "seed": 4}))
    alone = fitted(LinearChainCRFDisaggregator({"seed": 4}))
    assert_frame_equal(predict(chained, home(seed=1)), predict(alone, home(seed=1)))
    assert chained.chains_ == {"cooler": ("cooler",), "heater": ("heater",)}


@pytest.mark.parametrize(("k", "count"), [(1, 5), (2, 25), (3, 55), (4, 75), (5, 80)])
def test_exhaustive_search_trains_each_sub_model_once(k, count, calls):
    table = home(60).assign(d=3.0, e=4.0)
    model = MCNILM({"sub_model": Spy, "search": "exhaustive", "max_length": k, "refit": False})
    fitted(model, table, names=[*NAMES, "d", "e"])
    assert len(calls) == model.n_sub_models_ == count


def test_sub_models_train_on_true_residuals_of_the_head_and_refit_on_everything(calls):
    table = home(400)
    fitted(MCNILM({"sub_model": Spy}), table)
    head = table[:300]
    seen = [given[ACTIVE] for given, target in calls if target == "cooler" and len(given) == 300]
    assert seen[0].index.equals(head.index)
    np.testing.assert_allclose(seen, [head["mains"], head["mains"] - head["heater"]])
    assert {target for given, target in calls if len(given) == 400} == {"cooler", "heater"}


def test_a_chain_subtracts_predictions_in_order_and_scores_them_on_the_tail():
    class Half(Share):
        def partial_fit(self, train_main, train_appliances):
            self.shares = {train_appliances[0][0]: 0.5}

    table = home(400)
    model = fitted(MCNILM({"sub_model": Half, "search": "single_greedy"}), table, names=NAMES)
    for name, chain in model.chains_.items():
        expected = table["mains"] / 2 ** len(chain)
        np.testing.assert_allclose(predict(model, table)[name], expected)
        tail_error = (expected - table[name])[300:].abs().mean()
        assert model.chain_scores_[name] == pytest.approx(tail_error, rel=1e-5)


def test_length_one_trains_on_every_row_even_without_a_refit(calls):
    fitted(MCNILM({"sub_model": Spy, "max_length": 1, "refit": False}), home(400))
    assert [len(given) for given, _ in calls] == [400, 400]


def test_a_removed_appliance_without_a_label_costs_no_row(calls):
    class Thousand(Spy):
        def disaggregate_chunk(self, test_mains):
            return [pd.DataFrame(1000, test_mains[0].index, list(self.shares))]

    first, second = home(400), home(400, seed=1).assign(heater=np.nan)
    first.loc[first.index[5::10], "heater"] = np.nan
    second["mains"] += 1000
    fitted(MCNILM({"sub_model": Thousand, "refit": False}), first, second)
    _, chained = [given[ACTIVE] for given, target in calls if target == "cooler"]
    bridged = (first["mains"] - first["heater"].interpolate()).clip(lower=0)
    np.testing.assert_allclose(chained, [*bridged[:300], *second["mains"][:300] - 1000])


def test_a_foreign_model_gets_whole_runs_less_the_rows_without_a_label():
    class Picky(Share):
        def partial_fit(self, train_main, train_appliances):
            (own,), ((_, (labels,)),) = train_main, train_appliances
            assert own.index.equals(table.dropna().index)
            np.testing.assert_array_equal(labels[ACTIVE], table.dropna()["cooler"])

    table = home(200)
    table.loc[table.index[5::10], "cooler"] = np.nan
    table.loc[table.index[7::30], "mains"] = np.nan
    fitted(MCNILM({"sub_model": Picky}), table, names=["cooler"])


@pytest.mark.parametrize("split", [0.25, [0], [1]])
@pytest.mark.parametrize("search", ["gba_checked", "single_greedy"])
def test_an_appliance_on_one_side_of_the_split_stands_alone(split, search, caplog):
    first, second = home(400).assign(cooler=np.nan), home(400, seed=1)
    second.loc[second.index[:310], "cooler"] = np.nan
    params = {"sub_model": Share, "search": search, "search_split": split, "refit": False}
    model = fitted(MCNILM(params), first, second, names=NAMES)
    assert model.chains_["cooler"] == ("cooler",)
    assert model.chain_scores_.isna().tolist() == [True, False, False]
    assert set(model.search_scores_["chain"]) >= {("heater", "pump")}
    assert predict(model, home()).min().min() > 0
    assert "['cooler'] get no chain" in caplog.text


def test_chains_are_scored_on_the_rows_that_have_a_label():
    table = home(400)
    table.loc[table.index[::7], "cooler"] = np.nan
    model = fitted(MCNILM({"sub_model": Share, "refit": False}), table)
    misses = predict(model, table)["cooler"] - table["cooler"]
    assert model.chain_scores_["cooler"] == pytest.approx(misses[300:].abs().mean(), rel=1e-5)


@pytest.mark.parametrize("declared", [{"sequence_length": 99}, {}])
def test_a_foreign_model_with_a_window_is_not_crashed_by_a_short_run(declared):
    class Windowed(Share):
        """Like the sequence-to-sequence models of nilmtk-contrib, it does not pad what it reads."""

        def __init__(self, params):
            super().__init__(params)
            vars(self).update(declared)

        def disaggregate_chunk(self, test_mains):
            np.lib.stride_tricks.sliding_window_view(test_mains[0][ACTIVE], 99)
            return super().disaggregate_chunk(test_mains)

    table = home(400).iloc[np.r_[:200, 250, 300:340]]
    outputs = [predict(fitted(MCNILM({"sub_model": m}), table), table) for m in (Windowed, Share)]
    assert_frame_equal(*outputs)


def test_extra_signals_pass_through_a_chain_unchanged(calls):
    table = home(200)
    given = frame(table["mains"]).join(frame(table["mains"] / 230, ("current", "")))
    MCNILM({"sub_model": Spy, "extra_signals": ["current"]}).partial_fit([given], meters(table))
    for seen, _ in calls:
        np.testing.assert_array_equal(seen["current"], given["current"][: len(seen)])


def test_extra_signals_need_one_appliance_whose_sub_model_reads_them():
    table = home(200)
    given = [frame(table["mains"]).join(frame(table["mains"] / 230, ("current", "")))]
    model = MCNILM({"sub_model": {"cooler": "co"}, "extra_signals": ["current"], "max_length": 1})
    model.partial_fit(given, meters(table))
    assert list(model.summary()["sub-model"]) == ["co", "crf"]
    with pytest.raises(ValueError, match="reads only power"):
        model.partial_fit(given, meters(table, names=["cooler"]))


def test_ours_load_with_their_saved_parameters_beside_a_foreign_one(tmp_path):
    params = {"sub_model": {"cooler": SavableShare, "heater": "hart85"}, "max_length": 1}
    model = fitted(MCNILM(params | {"save_model_path": tmp_path}))
    deaf = {"sub_model_params": {"heater": {"noise_level": 5000}}}
    loaded = MCNILM(params | deaf | {"pretrained_model_path": tmp_path})
    assert_frame_equal(predict(loaded, home()), predict(model, home()))


def test_a_sub_model_per_appliance(tmp_path):
    params = {
        "sub_model": {"cooler": "co", "pump": SavableShare},
        "sub_model_params": {"heater": {"states": {"heater": [500]}}, "pump": {"scale": 0}},
    }
    model = fitted(MCNILM(params | {"save_model_path": tmp_path}), names=NAMES)
    assert list(model.summary()["sub-model"]) == ["co", "crf", "SavableShare"]
    assert predict(model, home())["pump"].max() == 0
    with pytest.raises(ValueError, match="use SavableShare"):
        load_model(tmp_path)
    loaded = MCNILM(params | {"pretrained_model_path": tmp_path})
    assert_frame_equal(predict(loaded, home()), predict(model, home()))


def test_a_sub_model_may_take_its_folder_from_an_attribute(tmp_path):
    class ByAttribute(SavableShare):
        def save_model(self):
            super().save_model(self.save_model_path)

        def load_model(self):
            super().load_model(self.load_model_path)

    model = fitted(MCNILM({"sub_model": ByAttribute, "save_model_path": tmp_path}))
    loaded = MCNILM({"sub_model": ByAttribute, "pretrained_model_path": tmp_path})
    assert_frame_equal(predict(loaded, home()), predict(model, home()))


def test_a_sub_model_that_cannot_be_saved_says_so_before_training(tmp_path, calls):
    with pytest.raises(ValueError, match="Spy cannot be saved"):
        fitted(MCNILM({"sub_model": Spy, "save_model_path": tmp_path}))
    assert not calls


def test_a_search_too_large_is_refused_with_its_count(calls):
    table = home(20).assign(**{str(i): 1.0 for i in range(10)})
    with pytest.raises(ValueError, match="5,120 sub-models"):
        fitted(MCNILM({"sub_model": Spy, "search": "exhaustive"}), table, names=table.columns[4:])
    assert not calls


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"sub_model": "fhm"}, "Did you mean 'fhmm'"),
        ({"sub_model": CO({})}, "not an instance"),
        ({"sub_model": lambda: 3}, "no Disaggregator"),
        ({"sub_model": cache(lambda: CO({}))}, "a new model each time"),
        ({"sub_model": Share, "sub_model_params": {"save-model-path": "x"}}, "to MCNILM itself"),
        ({"sub_model_params": {"estimat": "mean"}}, "Did you mean 'estimate'"),
        ({"sub_model_params": {"blend": "no"}}, "'blend' must be True or False"),
        ({"sub_model_params": {"blend": True, "preset": "paper"}}, "needs the preset 'boosted'"),
        ({"sub_model_params": {"seed": 1}}, "to MCNILM itself"),
        ({"sub_model": "co", "sub_model_params": {"n": 1}}, "no parameter 'n'"),
        ({"sub_model": "co", "extra_signals": ["current"]}, "reads only power"),
        ({"search": "single_greedy", "max_length": 2}, "cannot apply"),
        ({"search": "gba_check"}, "Did you mean 'gba_checked'"),
        ({"search_split": 1.5}, "'search_split' must be"),
    ],
)
def test_bad_parameters_are_refused_at_construction(params, message):
    with pytest.raises(ValueError, match=message):
        MCNILM(params)


@pytest.mark.parametrize("key", ["sub_model", "on_watts"])
def test_a_misspelt_appliance_is_refused(key):
    with pytest.raises(ValueError, match="Did you mean 'cooler'"):
        fitted(MCNILM({key: {"coler": "co" if key == "sub_model" else 5}}))


def test_the_model_name_tells_our_defaults_from_the_papers_method():
    assert MCNILM({}).MODEL_NAME == "MCNILM (GBA-MC checked, crf)"
    assert MCNILM({"search": "gba", "sub_model": "co"}).MODEL_NAME == "MCNILM (GBA-MC, co)"


@pytest.mark.parametrize(
    ("choice", "options", "title"),
    [
        ({"a": "fhmm", "b": "co"}, None, "co + fhmm, else crf"),
        ({"a": "crf", "b": "co"}, None, "co + crf"),
        ({}, {"a": {"preset": "paper"}}, "crf paper, else crf"),
    ],
)
def test_the_model_name_has_the_sub_model_of_appliances_left_out(choice, options, title):
    model = MCNILM({"sub_model": choice, "sub_model_params": options, "search": "gba"})
    assert f"MCNILM (GBA-MC, {title})" == model.MODEL_NAME


@pytest.mark.parametrize("metric", ["sae", "f1"])
def test_search_scores_are_the_public_metrics_and_idle_appliances_go_by_mae(metric):
    homes = home(seed=0).assign(idle=0.0), home(seed=1).assign(idle=0.0)
    params = {"sub_model": "co", "metric": metric, "search_split": [1], "refit": False}
    model = fitted(MCNILM(params | {"on_watts": {"cooler": 50}}), *homes, names=["cooler", "idle"])
    uncapped = model.predict_arrays(recording(homes[1]["mains"]))
    pair = homes[1]["cooler"], pd.Series(uncapped[:, 0], homes[1].index)
    expected = metrics.sae(*pair) if metric == "sae" else metrics.on_f1(*pair, 50)
    assert model.chain_scores_["cooler"] == pytest.approx(expected)
    assert list(model.summary()["metric"]) == [metric, "mae"]


def test_search_scores_list_every_chain_with_its_error_on_the_tail():
    class Half(Share):
        def partial_fit(self, train_main, train_appliances):
            self.shares = {train_appliances[0][0]: 0.5}

    table = home(400)
    model = fitted(MCNILM({"sub_model": Half, "search": "exhaustive"}), table, names=NAMES)
    scores = model.search_scores_
    every = [chain for length in (1, 2, 3) for chain in permutations(NAMES, length)]
    assert sorted(scores["chain"]) == sorted(every)
    for target, chain, metric, score in scores.itertuples(index=False):
        misses = table["mains"] / 2 ** len(chain) - table[target]
        assert (target, metric) == (chain[-1], "mae")
        assert score == pytest.approx(misses[300:].abs().mean(), rel=1e-5)


@pytest.mark.parametrize(
    ("truth", "chained", "kept"),
    [
        (100, np.r_[np.full(20, 100), np.full(220, 90)], False),
        (100, np.full(240, 90.1), True),
        (1, np.r_[np.full(20, 1), np.full(220, 90)], True),  # the lone model is worse than off
    ],
)
def test_a_gain_in_one_burst_is_noise_and_a_steady_one_is_not(truth, chained, kept):
    class Scripted(Share):
        """It says 90 W for the cooler, or `chained` once the heater is off mains."""

        def disaggregate_chunk(self, test_mains):
            (own,), (name,) = test_mains, self.shares
            cooler = chained if own[ACTIVE].max() < 1000 else 90
            return [pd.DataFrame({name: 500 if name == "heater" else cooler}, own.index)]

    table = home(960).assign(mains=1200.0, heater=500.0, cooler=float(truth))
    model = fitted(MCNILM({"sub_model": Scripted}), table)
    assert model.gains_.loc["heater", "cooler"] > 0
    assert (model.chains_["cooler"] == ("heater", "cooler")) == kept
