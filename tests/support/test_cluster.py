import os
import signal
import threading
import time

import joblib
import pytest
from pandas.testing import assert_frame_equal

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.workers import Workers
from nilmtk_mc import MCNILM
from nilmtk_mc.datasets import simulate_house
from tests.helpers import fitted, mains

distributed = pytest.importorskip("distributed", reason="needs the extra 'dask'")

NAMES = ["fridge", "kettle", "microwave"]
SMALL = {"n_stages": 2, "synthetic_homes": 1}
PARAMS = {"search_split": list(range(41, 54)), "sub_model_params": SMALL}
ON_THIS_MACHINE = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def homes():
    return [simulate_house(2, period=300, seed=seed) for seed in range(68)]


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **ON_THIS_MACHINE) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def run(model, homes):
    return fitted(model, *homes[:54], names=NAMES).disaggregate_chunk(mains(*homes[54:]))


@pytest.fixture(scope="module")
def expected(homes):
    return run(MCNILM(PARAMS), homes)


def assert_all_equal(outputs, expected):
    for output, local in zip(outputs, expected, strict=True):
        assert_frame_equal(output, local, check_exact=True)


def test_a_cluster_gives_the_local_result_and_gets_the_data_once(
    client, homes, expected, monkeypatch
):
    sent = []

    def counted(self):
        sent.append(len(self))
        return Recording, tuple(vars(self).values())

    monkeypatch.setattr(Recording, "__reduce__", counted, raising=False)
    with joblib.parallel_config("dask"), distributed.get_task_stream(client) as stream:
        model = MCNILM(PARAMS)
        assert_all_equal(run(model, homes), expected)
    assert len(stream.data) >= model.n_sub_models_ + 14
    # Once to the scheduler, which lives in this process, and from there at most once per worker.
    for part in (homes[:41], homes[41:54]):
        rows = pytest.approx(sum(map(len, part)), rel=0.01)  # and those that bridge dropouts
        assert 1 <= sent.count(rows) <= 3


def test_the_crf_runs_on_a_cluster(client, homes):
    with joblib.parallel_config("dask"):
        outputs = run(LinearChainCRFDisaggregator(SMALL), homes)
    assert_all_equal(outputs, run(LinearChainCRFDisaggregator(SMALL), homes))


def test_shared_data_reaches_jobs_on_a_cluster_of_one_thread():
    options = {"processes": False, "protocol": "tcp", **ON_THIS_MACHINE}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        joblib.parallel_config("dask", client=client),
    ):
        shared = Workers().share([1, 2, 3])
        assert Workers().map(sum, [(shared, 0), (shared, 10)]) == [6, 16]


def test_a_search_survives_a_killed_worker(client, homes, expected, tmp_path):
    victim, entries_at_kill = next(iter(client.run(os.getpid).values())), []

    def kill_mid_search():
        while len(list(tmp_path.glob("*.zip"))) < 4:
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        entries_at_kill.append(len(list(tmp_path.glob("*.zip"))))

    threading.Thread(target=kill_mid_search, daemon=True).start()
    with joblib.parallel_config("dask"):
        assert_all_equal(run(MCNILM(PARAMS | {"cache_dir": tmp_path}), homes), expected)
    assert entries_at_kill[0] < 9
