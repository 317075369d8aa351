import warnings
from threading import Barrier

import pytest

from nilmtk_crf.support.quiet import keeping_warning_filters, quiet
from nilmtk_crf.support.workers import Workers


def test_silence_drops_warnings_and_prints(capsys):
    with warnings.catch_warnings(action="error"):
        with quiet():
            print("noise")
            warnings.warn("noise", stacklevel=1)
        with pytest.raises(UserWarning):
            warnings.warn("heard", stacklevel=1)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("ours", [quiet(), keeping_warning_filters])
def test_another_threads_catch_warnings_cannot_bring_our_filters_back(ours):
    before, theirs = list(warnings.filters), warnings.catch_warnings()
    with ours:
        warnings.simplefilter("ignore", FutureWarning)
        theirs.__enter__()
    theirs.__exit__(None, None, None)
    assert warnings.filters == before


def test_jobs_that_overlap_in_catch_warnings_leave_the_filters_as_they_were():
    step = Barrier(2, timeout=60)

    def job(turn):
        theirs = warnings.catch_warnings(action="ignore")
        for act in theirs.__enter__, theirs.__exit__:  # the first in is the first out
            for whose in range(2):
                if whose == turn:
                    act()
                step.wait()

    before = list(warnings.filters)
    Workers(2).map(job, [(0,), (1,)])
    assert warnings.filters == before
