import threading

import joblib

from nilmtk_crf.support.workers import Workers


def test_jobs_follow_joblibs_configuration_unless_n_jobs_is_given(monkeypatch):
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 4)
    here = threading.get_ident()
    with joblib.parallel_config(n_jobs=1):
        assert Workers().map(threading.get_ident, [(), ()]) == [here, here]
        assert here not in Workers(2).map(threading.get_ident, [(), ()])
    assert here not in Workers().map(threading.get_ident, [(), ()])
