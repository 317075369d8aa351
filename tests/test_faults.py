"""Kills, failed writes, Ctrl-C and leaks. Forked children save each test the import of NILMTK."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and /proc")

PRELUDE = """
import os, random, resource, signal, sys, threading, time
from pathlib import Path
import nilmtk
from nilmtk_mc import MCNILM, load_model
from nilmtk_crf import LinearChainCRFDisaggregator as CRF
from tests.helpers import LOADS, fitted, home, predict

folder = Path(sys.argv[1])
random.seed(0)
fitted(CRF({}))

def start(work):
    child = os.fork()
    if child == 0:
        try:
            work()
        except BaseException:
            os._exit(1)
        os._exit(0)
    return child

def kill_during(work, seconds):
    child = start(work)
    time.sleep(random.uniform(0, seconds))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)

def same(left, right):
    return predict(left, home(seed=5)).equals(predict(right, home(seed=5)))

def search():
    return fitted(MCNILM({"cache_dir": folder}), names=LOADS)
"""


def run(code, folder):
    script = PRELUDE + textwrap.dedent(code) + "\nnilmtk.STATS_CACHE.close(); print('finished')"
    done = subprocess.run(
        [sys.executable, "-c", script, folder],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.stdout == "finished\n", done.stderr


def test_a_killed_or_failing_save_leaves_a_whole_model(tmp_path):
    run(
        """
        old, new = fitted(CRF({})), fitted(CRF({}), names=LOADS)
        old.save_model(folder)

        def keep_saving():
            while True:
                new.save_model(folder)
                old.save_model(folder)

        for _ in range(25):
            kill_during(keep_saving, 0.05)
            assert same(load_model(folder), old) or same(load_model(folder), new)

        def save_to_a_full_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
            new.save_model(folder)

        old.save_model(folder)
        assert os.waitpid(start(save_to_a_full_disk), 0)[1] != 0
        assert same(load_model(folder), old)
        assert len(list(folder.iterdir())) == 1
        """,
        tmp_path,
    )


def test_a_killed_or_failing_search_resumes_to_the_same_model(tmp_path):
    run(
        """
        def search_on_a_full_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
            search()

        assert os.waitpid(start(search_on_a_full_disk), 0)[1] != 0
        assert not list(folder.iterdir())
        seconds = 1
        while len(list(folder.glob("*.zip"))) < 4:
            kill_during(search, seconds)
            seconds *= 1.1  # on a slow machine, no link is trained within a second
        kept = {path: path.stat().st_mtime_ns for path in folder.glob("*.zip")}
        assert same(search(), fitted(MCNILM({}), names=LOADS))
        assert kept == {path: path.stat().st_mtime_ns for path in kept}
        """,
        tmp_path,
    )


def test_processes_share_one_cache(tmp_path):
    run(
        """
        expected = fitted(MCNILM({}), names=LOADS)

        def search_and_compare():
            assert same(search(), expected)

        for child in [start(search_and_compare) for _ in range(3)]:
            assert os.waitpid(child, 0)[1] == 0
        assert all(path.suffix == ".zip" for path in folder.iterdir())
        """,
        tmp_path,
    )


def test_ctrl_c_stops_a_fit_and_its_workers(tmp_path):
    run(
        """
        from nilmtk_crf.boosted import training

        training.ROUNDS = 10**9  # only the interrupt can end this fit
        model = MCNILM({})
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            fitted(model, names=LOADS)
        except KeyboardInterrupt:
            pass
        assert not hasattr(model, "chains_")
        frames = sys._current_frames().values()
        assert not [f for f in frames if "lightgbm" in f.f_code.co_filename]
        time.sleep(0.5)
        used = time.process_time()
        time.sleep(0.5)
        assert time.process_time() - used < 0.1
        """,
        tmp_path,
    )


def test_a_hundred_loads_and_predictions_leak_nothing(tmp_path):
    run(
        """
        import gc

        fitted(MCNILM({}), names=LOADS).save_model(folder)

        def usage(rounds):
            for _ in range(rounds):
                predict(load_model(folder), home())
            gc.collect()
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            return len(os.listdir("/proc/self/fd")), len(gc.get_objects()), pages * 4096

        before, after = usage(10), usage(100)
        assert after[0] == before[0]
        assert after[1] - before[1] < 500
        assert after[2] - before[2] < 10 * 2**20
        """,
        tmp_path,
    )
