import os
import signal
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import nilmtk_mc_cli
from nilmtk_mc.datasets import write_dataset
from nilmtk_mc.results import comparison
from tests.datasets import raw

COMMAND = [sys.executable, nilmtk_mc_cli.__file__]
SAVED_CRF = Path(__file__).parents[1] / "saved" / "version-1" / "crf"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "convert", "csv", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--timezone" in done.stdout
    assert "argparse" in done.stderr
    assert "numpy" not in done.stderr


def test_prediction_imports_no_trainer_and_collects_only_its_own_garbage(house, tmp_path):
    house["mains"][:600].to_csv(tmp_path / "meter.csv")
    script = (
        "import gc, sys, nilmtk_mc_cli; assert nilmtk_mc_cli.main() == 0;"
        "assert gc.isenabled() and gc.get_freeze_count() > len(gc.get_objects());"
        "import nilmtk_mc.commands.breakdown; print(*sys.modules)"
    )
    arguments = ["disaggregate", SAVED_CRF, tmp_path / "meter.csv", tmp_path / "watts.csv"]
    command, clone = [sys.executable, "-c", script, *arguments], Path(COMMAND[1]).parent
    done = subprocess.run(command, cwd=clone, stdout=subprocess.PIPE, text=True, check=True)
    imported = set(done.stdout.splitlines()[-1].split())
    assert "numba" in imported
    assert not imported & {"lightgbm", "scipy.signal", "keras", "tensorflow", "distributed"}


@pytest.mark.parametrize("arguments", ["convert", "convert xml a b", "run", "demo --fast"])
def test_wrong_arguments_get_one_line(refused, arguments):
    assert "--help" in refused(*arguments.split())


@pytest.mark.parametrize("format", nilmtk_mc_cli.FORMATS)
def test_a_missing_input_is_named(refused, format):
    assert "nowhere" in refused("convert", format, "nowhere", "out.h5")


def test_convert_says_what_the_file_holds(cli, refused):
    raw.write_refit(Path("refit"), raw.house("Europe/London"), 15)
    status, out, err = cli("convert", "refit", "refit", "out.h5")
    assert (status, err) == (0, "")
    assert "Building 14 (House15): 2013-10-26 00:00 to 2013-10-27 22:59, active mains" in out
    assert "dish washer" in out
    assert "--overwrite" in refused("convert", "refit", "refit", "out.h5")
    assert cli("convert", "refit", "refit", "out.h5", "--overwrite").status == 0


def test_csv_options_reach_the_converter(cli):
    Path("in.csv").write_text("t;L1;L2\n01/02/2024 10:00;1,250;0\n01/02/2024 10:01;1,500;0\n")
    options = "--mains L1 --unit kW --decimal , --date-order dmy --timezone Europe/Paris"
    assert cli("convert", "csv", "in.csv", "out.h5", *options.split()).status == 0
    index = pd.date_range("2024-02-01 10:00", periods=2, freq="min", tz="Europe/Paris")
    with raw.stock("out.h5") as dataset:
        raw.assert_holds(dataset.buildings[1].elec.mains(), pd.Series([1250, 1500], index))


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_stops_quietly_and_leaves_no_scratch_files(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        [*COMMAND, "demo"],
        cwd=tmp_path,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (nilmtk_mc_cli.INTERRUPTED, b"")
    assert not [*scratch.iterdir(), *tmp_path.rglob("*.partial")]


def test_the_demo_shows_ours_winning(cli):
    Path("nilmtk-mc-demo").mkdir()
    status, out, err = cli("demo")
    assert (status, err) == (0, "")
    assert "Chains of MCNILM" in out
    mae = comparison(pd.read_csv("nilmtk-mc-demo-2/metrics.csv"))["mae"]
    assert mae[["CRF", "MCNILM"]].max() < mae[["CO", "FHMM"]].min() / 4
    assert plt.imread("nilmtk-mc-demo-2/predictions.png").std() > 0
    totals = pd.read_csv("nilmtk-mc-demo-2/breakdown/totals.csv", index_col="part")
    assert totals.loc["kettle", "result"] == "found"
    assert not list(Path("nilmtk-mc-demo").iterdir())


def test_a_tilde_is_the_home_folder_and_what_is_there_is_kept(refused, house, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(Path("home").absolute()))
    write_dataset(house[:9], "~/house.h5")
    assert [path.name for path in Path().rglob("*")] == ["home", "house.h5"]
    assert "--overwrite" in refused("demo", "--output=~")
