"""HDF5 files from other people: plain data opens, and nothing in them runs."""

import datetime
import pickle
import shutil
from collections import OrderedDict
from zoneinfo import ZoneInfo

import dateutil.tz
import h5py
import numpy as np
import pandas as pd
import pytest
import pytz
import tables

import nilmtk_mc_cli
from nilmtk_crf.host.dataset import open_dataset
from nilmtk_mc.datasets import simulate_house, write_dataset
from nilmtk_mc.experiment import run_experiment
from tests.datasets import raw
from tests.helpers import Share

pytestmark = pytest.mark.filterwarnings("ignore:.*pickle")
HOUSE = simulate_house(2, period=600)[["mains", "fridge", "dish washer"]]
MAINS = "/building1/elec/meter1"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    write_dataset(HOUSE, path := tmp_path_factory.mktemp("foreign") / "house.h5")
    return path


@pytest.fixture
def path(original, tmp_path):
    return shutil.copy(original, tmp_path / "house.h5")


@pytest.fixture
def marker(tmp_path):
    """A folder that unpickling `making(marker)` would make."""
    yield (folder := tmp_path / "ran")
    assert not folder.exists()


def making(folder):
    return f"cos\nmkdir\n(V{folder}\ntR.".encode()


def set_attribute(path, value, node="/", name="note"):
    with h5py.File(path, "a") as file:
        if node not in file:
            file.create_group(node)
        file[node].attrs[name] = value


def assert_refused(path, problem):
    with pytest.raises(ValueError, match=f"house.h5 is not opened.*{problem}"), open_dataset(path):
        pass


def test_pytables_itself_would_run_the_pickle(path, marker):
    set_attribute(path, np.bytes_(making(marker)))
    tables.open_file(path).close()
    marker.rmdir()


@pytest.mark.parametrize("node", ["/", "/building1", MAINS, f"{MAINS}/table", "/_p_hidden"])
def test_a_pickle_that_calls_is_refused_wherever_it_is(path, marker, node):
    with open_dataset(path):  # an earlier check must not vouch for the changed file
        pass
    set_attribute(path, np.bytes_(making(marker)), node)
    assert_refused(path, "os.mkdir")


@pytest.mark.parametrize(
    "stored",
    [
        lambda text: text,  # a string of variable length
        lambda text: np.bytes_(b"V\0\n0" + text),
        lambda text: np.bytes_(b"S'\\xff'\n0" + text),
        lambda text: np.bytes_(b"\x80\x02" + text),
        lambda text: np.array(text, "S500"),
    ],
)
def test_a_pickle_that_calls_is_refused_however_it_is_stored(path, marker, stored):
    value = stored(making(marker))
    is_variable = type(value) is bytes
    set_attribute(path, np.array(value, h5py.string_dtype("ascii")) if is_variable else value)
    assert_refused(path, "pickle")


@pytest.mark.parametrize(
    "text",
    [
        b"c__builtin__\ngetattr\n(cdatetime\ndate\nV__base__\ntR.",
        b"cnumpy\nload\n.",
        b"cpandas\nread_pickle\n.",
        b"cnumpy\nndarray\n((I1\ntVO\ntR.",
        b"cpytz\n_p\n(dVa\nI1\nsb.",
        b"Np99999999999\n.",
        pickle.dumps(np.array([{}]), 0),
        pickle.dumps(print, 4),
    ],
)
def test_plain_libraries_may_only_be_used_for_plain_data(path, text):
    set_attribute(path, np.bytes_(text))
    assert_refused(path, "pickle")


def test_an_array_of_objects_and_a_link_to_another_file_are_refused(path, original):
    with tables.open_file(path, "a") as file:
        file.create_vlarray("/building1", "objects", tables.ObjectAtom()).append({})
    assert_refused(path, "Python objects")
    shutil.copy(original, path)
    with h5py.File(path, "a") as file:
        file["building2"] = h5py.ExternalLink(str(original), "/building1")
    assert_refused(path, "link to another file")


def test_commands_and_experiments_refuse_it_too(path, marker, tmp_path, capsys):
    set_attribute(path, np.bytes_(making(marker)), name="metadata")
    assert nilmtk_mc_cli.main(["train", str(path), str(tmp_path / "model")]) == 1
    assert "could run code" in capsys.readouterr().err
    with pytest.raises(ValueError, match="could run code"):
        run_experiment(raw.experiment(path, 1, HOUSE, {"Share": Share({})}))


def test_what_nilmtk_files_hold_opens(path):
    zones = [pytz.UTC, pytz.timezone("US/Eastern"), pytz.FixedOffset(60), datetime.UTC]
    zones += [ZoneInfo("Europe/London"), dateutil.tz.gettz("Europe/London"), dateutil.tz.tzutc()]
    values = [*zones, pd.Timestamp("2014-01-01", tz="US/Eastern")]
    values += [np.float32(1), np.str_("a"), np.arange(3), np.datetime64("2014"), b"\xff", {1}]
    values += [datetime.date(2015, 3, 31), pd.Timedelta(1), pd.offsets.Minute(), OrderedDict(a=1)]
    python_2 = b"ccopy_reg\n_reconstructor\n(cpandas.tseries.offsets\nSecond\n"
    python_2 += b"c__builtin__\nobject\nNtRp1\n(dS'n'\nS'\\xa3'\nsb."
    python_2_names = b"ccopy_reg\n_reconstructor\n(cpandas.core.base\nFrozenList\n"
    python_2_names += b"c__builtin__\nlist\n(lS'type'\natR."
    with tables.open_file(path, "a") as file:
        file.root._v_attrs.names = np.bytes_(python_2_names)
        file.root._v_attrs.values = values
        file.root._v_attrs.old = np.bytes_(python_2)
        file.root._v_attrs.remark = np.bytes_(b"A sentence.")
    with open_dataset(path) as dataset, open_dataset(path):
        assert len(dataset.store.store.root._v_attrs.values) == len(values)


@pytest.mark.parametrize("layout", ["numbered rows", "text", "fixed"])
def test_a_meter_without_a_time_index_gets_one_line(path, tmp_path, capsys, layout):
    with pd.HDFStore(path) as hdf:
        readings = hdf[MAINS]
        index = {"numbered rows": range(len(readings)), "text": readings.index.astype(str)}
        readings.index = index.get(layout, readings.index)
        hdf.put(MAINS, readings, format="fixed" if layout == "fixed" else "table")
    assert nilmtk_mc_cli.main(["train", str(path), str(tmp_path / "model")]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert f"mains ({MAINS}) is not a pandas table with a time index" in line
    with pytest.raises(ValueError, match="time index"):
        run_experiment(raw.experiment(path, 1, HOUSE, {"Share": Share({})}))


def test_a_table_that_pandas_saved_is_no_nilmtk_file(tmp_path):
    HOUSE.reset_index(drop=True).to_hdf(path := tmp_path / "table.h5", key="house")
    with pytest.raises(ValueError, match="not a NILMTK file"), open_dataset(path):
        pass


@pytest.mark.parametrize("row", [100, -1])
def test_a_mistyped_year_gets_one_line(path, tmp_path, capsys, row):
    with pd.HDFStore(path) as hdf:
        readings = hdf[MAINS]
        times = list(readings.index)
        times[row] = times[row].replace(year=2042)
        hdf.put(MAINS, readings.set_axis(times), format="table")
    assert nilmtk_mc_cli.main(["train", str(path), str(tmp_path / "model")]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "2042" in line
    experiment = raw.experiment(path, 1, HOUSE, {"Share": Share({})})
    experiment["train"]["datasets"]["data"]["buildings"][1]["end_time"] = "2024-01-01 08:00"
    experiment["test"]["datasets"]["data"]["buildings"][1] = {"start_time": "2024-01-01 08:00"}
    with pytest.raises(ValueError, match="2042"):
        run_experiment(experiment)
