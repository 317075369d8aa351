"""The manual's pictures of a day and of chains. The manual's captions name the task ukdale2.

python -m experiments.pictures DATA/tasks.toml --out docs/images
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.dates import DateFormatter
from matplotlib.figure import Figure

from experiments.tasks import mains_frames, read_tasks, training_frames
from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_mc import MCNILM
from nilmtk_mc.plots import COLOURS, DARK, GREY, chains_size, plot_chains


def fullest_day(truth: pd.DataFrame) -> str:
    """The day on which the least used appliance does most. Predictions play no part in it."""
    by_day = truth.resample("D").sum()
    return f"{(by_day / by_day.mean()).min(axis=1).idxmax():%Y-%m-%d}"


def day_figure(day: pd.DataFrame, predicted: pd.DataFrame) -> Figure:
    """Mains, and under it each appliance's measured and predicted power."""
    names = list(predicted.columns)
    figure = Figure((9, 1.6 + 0.7 * len(names)), layout="constrained")
    axes = figure.subplots(1 + len(names), sharex=True, height_ratios=[2, *[1] * len(names)])
    axes[0].plot(day["mains"] / 1000, color=DARK, linewidth=0.8, label="Mains")
    for ax, name in zip(axes[1:], names, strict=True):
        ax.fill_between(day.index, day[name] / 1000, color=GREY, linewidth=3, label="Sub-meter")
        ax.plot(predicted[name] / 1000, color=COLOURS[0], linewidth=0.8, label="CRF, from mains")
    for ax, name in zip(axes, ["mains", *names], strict=True):
        ax.set_ylabel(f"{name}\n(kW)", rotation=0, ha="right", va="center")
        ax.margins(x=0)
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_title(f"{day.index[0]:%d %B %Y}".lstrip("0"), loc="left", fontsize=10)
    axes[-1].xaxis.set_major_formatter(DateFormatter("%H:%M", tz=day.index.tz))
    lines = [*axes[0].lines, *axes[1].collections, *axes[1].lines]
    figure.legend(handles=lines, loc="upper right", ncols=3, frameon=False, borderaxespad=0)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks_file", type=Path)
    parser.add_argument("--task", default="ukdale2")
    parser.add_argument("--out", type=Path, default=Path("results"))
    args = parser.parse_args()
    (task,) = read_tasks(args.tasks_file, [args.task])
    train, test = training_frames(task.table("train"), task.appliances), task.table("test")
    args.out.mkdir(parents=True, exist_ok=True)

    crf = LinearChainCRFDisaggregator({})
    crf.partial_fit(*train)
    (predicted,) = crf.disaggregate_chunk(mains_frames(test))
    day = fullest_day(test[task.appliances])
    day_figure(test.loc[day], predicted.loc[day]).savefig(args.out / "crf-day.png", dpi=100)

    chained = MCNILM({"sub_model": "co"})
    chained.partial_fit(*train)
    figure = Figure(chains_size(chained), layout="constrained")
    plot_chains(chained, figure.subplots())
    figure.savefig(args.out / "mc-chains.png", dpi=100)


if __name__ == "__main__":
    main()
