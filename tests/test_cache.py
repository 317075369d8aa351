import pytest
from pandas.testing import assert_frame_equal

from nilmtk_mc import MCNILM
from nilmtk_mc.submodels.native import Native
from tests.helpers import fitted, home, predict


@pytest.fixture
def fits(monkeypatch):
    """The targets of the sub-models that were really trained."""
    targets, fit = [], Native.fit

    def counted(self, *arguments):
        targets.append(self.appliance)
        fit(self, *arguments)

    monkeypatch.setattr(Native, "fit", counted)
    return targets


def test_a_second_search_reuses_what_is_trained(tmp_path, fits):
    first = fitted(MCNILM({"cache_dir": tmp_path}))
    fits.clear()
    second = fitted(MCNILM({"cache_dir": tmp_path}), names=["heater", "cooler"])
    fitted(MCNILM({"cache_dir": tmp_path, "search": "exhaustive", "refit": False, "metric": "f1"}))
    assert not fits
    assert_frame_equal(predict(first, home()), predict(second, home()), check_like=True)


@pytest.mark.parametrize(
    ("params", "change", "retrained"),
    [
        ({"seed": 1}, lambda table: table, {"cooler", "heater"}),
        ({"sub_model_params": {"estimate": "mean"}}, lambda table: table, {"cooler", "heater"}),
        ({}, lambda table: table.assign(mains=table["mains"] + 1), {"cooler", "heater"}),
        ({}, lambda table: table.drop(table.index[50]), {"cooler", "heater"}),
        ({}, lambda table: table.assign(cooler=table["cooler"] / 2), {"cooler"}),
    ],
)
def test_changed_data_or_parameters_miss(tmp_path, fits, params, change, retrained):
    fitted(MCNILM({"cache_dir": tmp_path, "max_length": 1}))
    fits.clear()
    fitted(MCNILM({"cache_dir": tmp_path, "max_length": 1} | params), change(home()))
    assert set(fits) == retrained


def test_a_changed_removed_appliance_misses(tmp_path, fits):
    fitted(MCNILM({"cache_dir": tmp_path, "refit": False}))
    fits.clear()
    fitted(MCNILM({"cache_dir": tmp_path, "refit": False}), home().eval("cooler = cooler / 2"))
    assert sorted(fits) == ["cooler", "cooler", "heater"]


def test_a_damaged_entry_is_trained_again(tmp_path, fits):
    first = fitted(MCNILM({"cache_dir": tmp_path, "max_length": 1}))
    entry = next(tmp_path.iterdir())
    entry.write_bytes(entry.read_bytes()[:500])
    fits.clear()
    second = fitted(MCNILM({"cache_dir": tmp_path, "max_length": 1}))
    assert len(fits) == 1
    assert_frame_equal(predict(first, home()), predict(second, home()))
