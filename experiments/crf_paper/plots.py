"""The three kinds of figure in the paper."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nilmtk_crf.paper.quantisers import EPSILON, peak_bounds


def histograms(watts: pd.DataFrame) -> Figure:
    """Each appliance's share of samples at each whole watt, with the state bounds found."""
    n_rows = -(-watts.shape[1] // 3)
    figure = Figure((11, 0.9 + 2.2 * n_rows), layout="constrained")
    for place, name in enumerate(watts, 1):
        axes = figure.add_subplot(n_rows, 3, place, title=name, yscale="log")
        readings = watts[name].clip(lower=0)
        shares = readings.round().value_counts(normalize=True)
        axes.vlines(shares.index, 0.5 / len(watts), shares, linewidth=1)
        axes.axhline(EPSILON, color="grey", linestyle=":")
        for bound in peak_bounds(readings.to_numpy()):
            axes.axvline(bound, color="C3", linestyle="--", linewidth=1)
        axes.set_xscale("symlog", linthresh=10)
        axes.set(xlim=(-1, 10_000), ylim=(0.5 / len(watts), 1.5))
    figure.supxlabel("Watts. Dashed: bounds between states. Dotted: ε of equation 3.")
    figure.supylabel("Share of samples")
    return figure


def bars(scores: pd.DataFrame, label: str) -> Figure:
    """A group of bars for each row of percentages."""
    figure = Figure((11, 4.2), layout="constrained")
    axes = figure.add_subplot(ylabel=label, ylim=(0, 108))
    width = 0.84 / scores.shape[1]
    for place, column in enumerate(scores):
        centres = np.arange(len(scores)) + (place - (scores.shape[1] - 1) / 2) * width
        drawn = axes.bar(centres, scores[column].fillna(0), width, label=column)
        texts = ["–" if np.isnan(value) else f"{value:.0f}" for value in scores[column]]  # noqa: RUF001
        axes.bar_label(drawn, texts, fontsize=8)
    axes.set_xticks(range(len(scores)), scores.index)
    figure.legend(loc="outside lower center", ncols=min(scores.shape[1], 5), frameon=False)
    return figure


def traces(
    mains: pd.Series, watts: Mapping[str, pd.DataFrame], states: Mapping[str, Sequence[float]]
) -> Figure:
    """Mains, and below it each appliance's state according to each of `watts`."""
    seconds = (mains.index - mains.index[0]).total_seconds()
    figure = Figure((9, 2.2 + 1.2 * len(states)), layout="constrained")
    top, *below = figure.subplots(1 + len(states), sharex=True, squeeze=False)[:, 0]
    top.step(seconds, mains, "k", where="post")
    top.set_ylabel("Mains (W)")
    for axes, (name, bounds) in zip(below, states.items(), strict=True):
        for place, (title, table) in enumerate(watts.items()):
            style = {"color": "0.8", "linewidth": 7} if place == 0 else {"dashes": (3, place - 1)}
            label = title if axes is below[0] else None
            axes.step(
                seconds, np.searchsorted(bounds, table[name]), where="post", label=label, **style
            )
        axes.set(ylabel="State", yticks=range(len(bounds) + 1), ylim=(-0.4, len(bounds) + 0.4))
        axes.set_title(name, loc="left", fontsize=10)
    figure.axes[-1].set_xlabel(f"Seconds from {mains.index[0]:%Y-%m-%d %H:%M:%S}")
    figure.legend(loc="outside lower center", ncols=len(watts), frameon=False)
    return figure
