from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from nilmtk_crf.states import States
from nilmtk_mc import plots
from nilmtk_mc.datasets import simulate_house


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    figure.canvas.draw()
    plt.close(figure)


def test_predictions_show_the_busiest_hours_and_leave_gaps_blank(ax):
    index = pd.date_range("2024-03-30", periods=72, freq="h", tz="Europe/London").delete(48)
    truth = pd.DataFrame({"kettle": np.where(index == index[50], 2000.0, 0)}, index)
    assert plots.plot_predictions(truth, {"half": truth / 2}, "kettle", hours=12, ax=ax) is ax
    shown = pd.Series(ax.lines[0].get_ydata())
    assert (len(shown), shown.max(), shown.isna().sum()) == (13, 1000, 1)


def test_energy_bars_are_the_kwh(ax):
    kwh = pd.DataFrame({"Measured": [3.0, 1.0], "CO": [2.0, 0.0]}, ["fridge", "$^$"])
    assert plots.plot_energy(kwh, ax) is ax
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [
        (0, 3),
        (0, 2),
        (3, 1),
        (2, 0),
    ]
    assert "75%" in [text.get_text() for text in ax.texts]


def test_states_are_drawn_over_the_histogram(ax):
    house = simulate_house(4)
    states = States.measure(house["dish washer"].to_numpy(), [10, 600])
    model = SimpleNamespace(states_={"dish washer": states})
    assert plots.plot_states(model, "dish washer", house["dish washer"], ax) is ax
    assert sum(bar.get_height() for bar in ax.patches) == len(house)
    levels, bounds = ([line[0, 0] for line in lines.get_segments()] for lines in ax.collections)
    assert (levels, bounds) == (list(states.levels), [10, 600])


def test_chains_read_from_mains_to_their_target(ax):
    model = SimpleNamespace(
        chains_={"fridge": (("sockets", 2), "fridge"), ("sockets", 2): (("sockets", 2),)}
    )
    assert plots.plot_chains(model, ax) is ax
    texts = [text.get_text() for text in ax.texts]
    assert texts == ["mains", "\u2212 sockets 2", "fridge", "mains", "sockets 2"]
