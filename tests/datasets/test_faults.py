"""A conversion that is killed or cannot write leaves what was there."""

import os
import random
import signal
import time

import pytest

from nilmtk_mc import datasets
from tests.datasets import raw
from tests.datasets.raw import assert_holds, stock

resource = pytest.importorskip("resource")
FRAME = raw.house("US/Central", period=10)
OLD = b"an earlier conversion"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    FRAME.to_csv(folder / "meter.csv")
    return {
        "csv": folder / "meter.csv",
        "redd": raw.write_redd(folder / "redd", FRAME),
        "dataport": raw.write_dataport(folder / "dataport", FRAME),
    }


@pytest.fixture(params=["csv", "redd", "dataport"])
def convert(request, inputs):
    converter = getattr(datasets, f"convert_{request.param}")
    return lambda out, overwrite=True: converter(inputs[request.param], out, overwrite=overwrite)


def assert_complete(path):
    with stock(path) as dataset:
        fridge = dataset.buildings[min(dataset.buildings)].elec["fridge"]
        assert_holds(fridge, FRAME["fridge"].tz_convert(dataset.metadata["timezone"]))


def in_child(work):
    """Start `work` in a process that exits with 0, or with 1 after an OSError."""
    if pid := os.fork():
        return pid
    status = 2
    try:
        work()
        status = 0
    except OSError:
        status = 1
    finally:
        os._exit(status)


def test_an_existing_file_is_replaced_only_when_asked(convert, tmp_path):
    (out := tmp_path / "out.h5").write_bytes(OLD)
    with pytest.raises(FileExistsError, match="--overwrite"):
        convert(out, overwrite=False)
    assert out.read_bytes() == OLD


def test_the_input_is_never_the_output(inputs):
    with pytest.raises(ValueError, match="is an input"):
        datasets.convert_csv(inputs["csv"], inputs["csv"], overwrite=True)


def test_a_folder_is_never_the_output(inputs, tmp_path):
    with pytest.raises(ValueError, match="is a folder"):
        datasets.convert_csv(inputs["csv"], tmp_path, overwrite=True)


def test_killed_at_random_moments(convert, tmp_path):
    started = time.perf_counter()
    convert(out := tmp_path / "out.h5")
    duration, moments = time.perf_counter() - started, random.Random(0)
    for _ in range(5):
        out.write_bytes(OLD)
        child = in_child(lambda: convert(out))
        time.sleep(moments.uniform(0, duration))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        if out.read_bytes() != OLD:
            assert_complete(out)
    convert(out)
    assert_complete(out)
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
def test_a_write_that_fails(convert, tmp_path, share):
    convert(out := tmp_path / "out.h5")
    limit = int(share * out.stat().st_size)
    out.write_bytes(OLD)

    def convert_with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        convert(out)

    _, status = os.waitpid(in_child(convert_with_little_room), 0)
    assert os.waitstatus_to_exitcode(status) == 1
    assert out.read_bytes() == OLD
    assert list(tmp_path.iterdir()) == [out]
