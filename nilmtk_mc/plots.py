"""Plots of predictions and fitted models. Each draws on `ax`, or a new one, and returns it."""

from collections.abc import Hashable, Mapping
from itertools import cycle
from typing import Any

import matplotlib.dates as mdates
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from nilmtk_mc.datasets.names import label

GREY, DARK = "#c9ccd1", "#333333"
COLOURS = [*plt.get_cmap("tab20")(np.r_[0:20:2, 1:20:2])]  # the strong shades, then the pale


def plot_predictions(
    truth: pd.DataFrame,
    predictions: Mapping[str, pd.DataFrame],
    appliance: Hashable,
    hours: float | None = 8,
    ax: Axes | None = None,
) -> Axes:
    """One appliance's measured watts under each method's, as in `gt_overall`, `pred_overall`.

    Shows the `hours` in which the appliance used most energy, or with None everything.

    It draws on `ax`, or on a new figure, and returns the axes. With `run` from `run_experiment`:

    >>> ax = plot_predictions(run.gt_overall, run.pred_overall, "fridge", hours=6)
    """
    if appliance not in truth:
        raise ValueError(f"there is no appliance {appliance!r} among {list(truth.columns)}")
    ax = ax or _new_axes(10, 3)
    measured = truth[appliance]
    if hours is not None:
        measured = _busiest(measured, pd.Timedelta(hours=hours))
    times = _with_breaks(measured.index)
    handles: list[Any] = [ax.fill_between(times, measured.reindex(times), color=GREY, step="post")]
    for watts in predictions.values():
        handles += ax.step(times, watts[appliance].reindex(times), where="post", linewidth=1)
    _legend(ax, handles, ["Measured", *predictions])
    locator = mdates.AutoDateLocator(tz=times.tz, minticks=3, maxticks=7)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(mdates.ConciseDateFormatter(locator, tz=times.tz))
    ax.margins(x=0)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("Power (W)")
    ax.set_title(_text(appliance), loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def prediction_figure(
    truth: pd.DataFrame, predictions: Mapping[str, pd.DataFrame], appliances: list[Hashable]
) -> Figure:
    """`plot_predictions` for each appliance and method, so that no line hides another."""
    figure = Figure((max(8, 3.4 * len(predictions)), 0.4 + 2 * len(appliances)), layout="tight")
    grid = figure.subplots(len(appliances), len(predictions), sharey="row", squeeze=False)
    for row, appliance in zip(grid, appliances, strict=True):
        for ax, (method, watts), colour in zip(row, predictions.items(), cycle(COLOURS)):
            ax.set_prop_cycle(color=[colour])
            plot_predictions(truth, {method: watts}, appliance, ax=ax)
            ax.get_legend().remove()
            ax.set_title(f"{_text(appliance)}: {_text(method)}", loc="left", fontsize=10)
            ax.tick_params(labelsize=8)
            ax.xaxis.get_offset_text().set_fontsize(8)
            ax.set_ylabel("Power (W)" if ax is row[0] else "")
        row[0].autoscale(axis="y")  # the first panel had fixed the limits of the whole row
        row[0].set_ylim(bottom=0)
    return figure


def plot_energy(kwh: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each appliance's share of the energy: a bar for each column of an `energy_table`.

    It draws on `ax`, or on a new figure, and returns the axes. With `run` from `run_experiment`:

    >>> from nilmtk_mc.results import energy_table
    >>> ax = plot_energy(energy_table(run))
    """
    ax = ax or _new_axes(9, max(1 + 0.5 * kwh.shape[1], 0.25 * len(kwh)))
    places, left = np.arange(kwh.shape[1]), np.zeros(kwh.shape[1])
    totals = kwh.sum().to_numpy()
    handles = []
    for values, colour in zip(kwh.fillna(0).to_numpy(), cycle(COLOURS)):
        bars = ax.barh(places, values, left=left, color=colour, edgecolor="white", height=0.7)
        shares = [
            f"{value / total:.0%}" if value > 0.05 * totals.max() else ""
            for value, total in zip(values, totals, strict=True)
        ]
        ax.bar_label(bars, shares, label_type="center", color="white", fontsize=9)
        handles.append(bars)
        left += values
    _legend(ax, handles, list(kwh.index))
    ax.set_yticks(places, [_text(name) for name in kwh.columns])
    ax.set_ylim(len(places) - 0.5, -0.5)
    ax.set_xlabel("Energy (kWh)")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_states(model: Any, appliance: Hashable, watts: pd.Series, ax: Axes | None = None) -> Axes:
    """A histogram of an appliance's `watts`, with the states that a fitted CRF gave it.

    It draws on `ax`, or on a new figure, and returns the axes.

    >>> from nilmtk_crf import LinearChainCRFDisaggregator
    >>> from nilmtk_mc.datasets import simulate_house
    >>> house = simulate_house(days=2)
    >>> crf = LinearChainCRFDisaggregator({})
    >>> crf.partial_fit([house["mains"]], [("kettle", [house["kettle"]])])
    >>> ax = plot_states(crf, "kettle", house["kettle"])
    """
    if appliance not in model.states_:
        raise ValueError(f"there is no appliance {appliance!r} among {list(model.states_)}")
    ax = ax or _new_axes(8, 3.2)
    states, values = model.states_[appliance], watts.dropna().clip(lower=0).to_numpy()
    # On a square-root axis a 50 W state and a 2 kW one are both visible.
    top = 1.05 * max(values.max(initial=1), states.levels.max())
    ax.hist(values, list(np.linspace(0, np.sqrt(top), 80) ** 2), log=True, color=GREY)
    ax.set_xscale("function", functions=(lambda w: np.sqrt(np.abs(w)), np.square))
    ax.set_xlim(0, top)
    ax.set_xticks(sorted({float(f"{w:.1g}") for w in (np.linspace(0, 0.9, 7) ** 2 * top).round()}))
    full_height: dict[str, Any] = {"ymin": 0, "ymax": 1, "transform": ax.get_xaxis_transform()}
    levels = ax.vlines(states.levels, color=COLOURS[0], clip_on=False, zorder=3, **full_height)
    bounds = ax.vlines(states.bounds, color=DARK, linestyle=":", linewidth=1, **full_height)
    _legend(ax, [levels, bounds], ["State level", "Boundary"])
    ax.set(xlabel="Power (W), square-root scale", ylabel="Samples")
    ax.set_title(_text(appliance), loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_chains(model: Any, ax: Axes | None = None) -> Axes:
    """A fitted MCNILM's chains: what is taken out of mains, in order, before each appliance.

    It draws on `ax`, or on a new figure, and returns the axes.

    >>> from nilmtk_mc import MCNILM
    >>> from nilmtk_mc.datasets import simulate_house
    >>> house = simulate_house(days=2)
    >>> model = MCNILM({"sub_model": "co"})
    >>> model.partial_fit([house["mains"]], [(a, [house[a]]) for a in ("fridge", "kettle")])
    >>> ax = plot_chains(model)
    """
    chains = list(model.chains_.values())
    longest = max(map(len, chains))
    ax = ax or _new_axes(*chains_size(model))
    colours = dict(zip(model.chains_, cycle(COLOURS)))
    for row, chain in enumerate(chains):
        previous = _node(ax, 0, row, "mains", GREY, "white")
        for step, name in enumerate(chain, 1):
            if step == len(chain):
                node = _node(ax, longest, row, _text(name), colours[name], (colours[name], 0.3))
            else:
                node = _node(ax, step, row, f"\u2212 {_text(name)}", colours[name], "white")
            arrow = FancyArrowPatch(
                previous.get_position(),
                node.get_position(),
                patchA=previous.get_bbox_patch(),
                patchB=node.get_bbox_patch(),
                arrowstyle="-|>",
                mutation_scale=12,
                color=DARK,
                zorder=4,  # after the boxes, which have no size until they are drawn
            )
            ax.add_artist(arrow).set_in_layout(False)
            previous = node
    ax.set(xlim=(-0.4, longest + 0.5), ylim=(len(chains) - 0.5, -0.5))
    ax.set_axis_off()
    return ax


def chains_size(model: Any) -> tuple[float, float]:
    """The inches that `plot_chains` needs."""
    letters = max(len(label(name)) for name in model.chains_)
    steps = 1 + max(map(len, model.chains_.values()))
    return steps * (0.85 + 0.08 * letters), 0.3 + 0.5 * len(model.chains_)


def _node(ax: Axes, x: int, y: int, text: str, edge: Any, face: Any) -> Any:
    box = {"boxstyle": "round,pad=0.4", "edgecolor": edge, "facecolor": face}
    return ax.text(x, y, text, ha="center", va="center", fontsize=10, bbox=box)


def _new_axes(width: float, height: float) -> Axes:
    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def _legend(ax: Axes, handles: list[Any], names: list[Hashable]) -> None:
    texts = [_text(name) for name in names]
    ax.legend(handles, texts, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _text(name: Hashable) -> str:
    """A name that matplotlib will not take for mathematics."""
    return label(name).replace("$", r"\$")


def _busiest(watts: pd.Series, span: pd.Timedelta) -> pd.Series:
    # A little shorter than the span, so that a run is not cut off at the edge.
    middle = watts.rolling(0.8 * span, center=True).sum().idxmax()
    start = max(watts.index[0], min(middle - span / 2, watts.index[-1] - span))
    return watts[start : start + span]


def _with_breaks(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The times, and one more inside each gap, at which a line then has no value."""
    steps = times[1:] - times[:-1]
    return times.union(times[:-1][steps > 1.5 * steps.median()] + steps.median())
