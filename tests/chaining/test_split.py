import numpy as np
import pytest

from nilmtk_mc.chaining.split import search_rows
from tests.helpers import recording


def test_the_search_set_is_each_buildings_tail_or_whole_buildings():
    homes = recording(np.zeros(12), lengths=[5, 3, 4], buildings=[0, 0, 1])
    assert np.flatnonzero(search_rows(homes, 0.25)).tolist() == [6, 7, 11]
    assert np.flatnonzero(search_rows(homes, [1])).tolist() == [8, 9, 10, 11]
    assert np.flatnonzero(search_rows(homes, 0.25, np.arange(12) < 4)).tolist() == [3, 4, 5, 6, 7]
    for positions in ([2], [0, 1]):
        with pytest.raises(ValueError, match=r"some, not all, of \[0, 1\]"):
            search_rows(homes, positions)
