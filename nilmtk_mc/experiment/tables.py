"""A run's results as tables of text, and those as Markdown, LaTeX or plain text."""

import math
import platform
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from nilmtk_mc.chaining.cache import library_versions
from nilmtk_mc.experiment.intervals import ALL, Intervals
from nilmtk_mc.experiment.runner import Run
from nilmtk_mc.experiment.scores import ALWAYS_OFF, HIGHER_IS_BETTER, UNITS

LEGEND = (
    "Bold marks a win throughout the paired interval: of a method over every other, or in a "
    "difference, of the first over the second. A dash is undefined, such as F1 where an appliance "
    "is never on."
)
LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
LATEX |= {mark: f"\\{mark}" for mark in "&%$#_{}"} | {mark: f"{{{mark}}}" for mark in "[]*"}


class Cell(NamedTuple):
    value: str = "-"
    interval: str = ""
    bold: bool = False


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]


def cell(mean: float, low: float = math.nan, high: float = math.nan, bold: bool = False) -> Cell:
    """To the second digit of the interval's reach, or to three digits where there is none."""
    if math.isnan(mean):
        return Cell()
    scale = (high - low) / 2 if high > low else abs(mean) / 10
    decimals = min(3, max(0, 1 - math.floor(math.log10(scale)))) if scale else 0
    interval = "" if math.isnan(low) else f"[{low:z.{decimals}f}, {high:z.{decimals}f}]"
    return Cell(f"{mean:z.{decimals}f}", interval, bold)


def heading(metric: str) -> str:
    return f"{metric} ({UNITS[metric]})" if metric in UNITS else metric


def overview(intervals: Intervals) -> list[Table]:
    """The means over appliances, and the paired differences."""
    means = intervals.means[intervals.means["appliance"] == ALL]
    pairs = intervals.differences[intervals.differences["appliance"] == ALL]
    # A grid has too many pairs to read, so they are those with always-off or the leader.
    first = means[means["metric"] == means["metric"].iloc[0]]
    ranked = first.sort_values("mean", ascending=first["metric"].iloc[0] not in HIGHER_IS_BETTER)
    marks = [ALWAYS_OFF, next((m for m in ranked["method"] if m != ALWAYS_OFF), None)]
    pairs = pairs[pairs["method"].isin(marks) | pairs["other"].isin(marks)]
    pairs = pairs.assign(
        method=pairs["method"].astype(str) + " minus " + pairs["other"].astype(str),
        best=pairs["wins"],
    )
    return [
        _table(title, own.assign(metric=own["metric"].map(heading)), "method", "metric")
        for title, own in [("Mean over appliances", means), ("Paired differences", pairs)]
    ]


def by_appliance(intervals: Intervals) -> list[Table]:
    means = intervals.means[intervals.means["appliance"] != ALL]
    return [
        _table(f"{heading(metric)} of each appliance", own, "appliance", "method")
        for metric, own in means.groupby("metric", sort=False)
    ]


def times(run: Run) -> Table:
    seconds = run.times.groupby("method", sort=False)[["fit_seconds", "predict_seconds"]].mean()
    seconds.columns = ["fit (s)", "predict (s)"]
    return of_values("Mean wall time of one model", seconds)


def of_values(title: str, values: pd.DataFrame) -> Table:
    rows = [(str(name), list(map(cell, row))) for name, row in values.iterrows()]
    return Table(title, list(map(str, values.columns)), rows)


def setup(run: Run) -> Iterator[str]:
    """Sentences from which the run can be repeated."""
    trained = _windows(run.train_datasets_dict)
    if run.folds == "buildings":
        yield f"Each building is left out in turn, of {trained}."
    elif run.folds:
        yield f"Each of {run.folds} blocks of time is left out in turn, of {trained}."
    else:
        yield f"Trained on {trained}."
        yield f"Tested on {_windows(run.test_datasets_dict)}."
    summed = " Mains is the sum of the plugs." if run.artificial_aggregate else ""
    yield f"Samples are {run.sample_period} s.{summed}"
    if run.on_watts:
        yield f"An appliance is on from these watts: {_listed(run.on_watts)}."
    if run.is_study:
        yield f"Seeds: {', '.join(map(str, run.seeds))}, each added to a method's own."
    for label, parameters in run.parameters.items():
        yield f"{label}: {_listed(parameters)}."
    yield f"Versions: Python {platform.python_version()}, {', '.join(library_versions())}."


def as_text(table: Table) -> str:
    """For a terminal, where a star stands for bold."""
    cells = [
        [f"{'*' * c.bold}{c.value} {c.interval}".strip() for c in row] for _, row in table.rows
    ]
    frame = pd.DataFrame(cells, [name for name, _ in table.rows], table.columns)
    with pd.option_context("display.max_colwidth", None):
        return f"{table.title}\n{frame.to_string()}"


def as_markdown(run: Run, title: str) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$#&~])", r"\\\1", " ".join(text.split()))

    def shown(cell: Cell) -> str:
        return f"{f'**{cell.value}**' if cell.bold else cell.value} {cell.interval}".strip()

    parts = [f"# {escaped(title)}", f"{run.intervals.statement} {LEGEND}"]
    for table in _all_tables(run):
        header, *body = (f"| {' | '.join(row)} |" for row in _grid(table, escaped, shown))
        rule = "|---|" + "--:|" * len(table.columns)
        parts += [f"## {escaped(table.title)}", "\n".join([header, rule, *body])]
    parts += ["## Setup", "\n".join(f"- {escaped(sentence)}" for sentence in setup(run))]
    return "\n\n".join(parts) + "\n"


def as_latex(run: Run) -> str:
    """Tables to \\input into a paper that loads booktabs."""

    def escaped(text: str) -> str:
        return text.translate(str.maketrans(LATEX))

    def shown(cell: Cell) -> str:
        value = rf"$\mathbf{{{cell.value}}}$" if cell.bold else f"${cell.value}$"
        return value + (rf" {{\scriptsize${cell.interval}$}}" if cell.interval else "")

    notes = ["Needs \\usepackage{booktabs}.", *setup(run)]
    lines = [f"% {' '.join(note.split())}" for note in notes]
    for position, table in enumerate(_all_tables(run)):
        caption = table.title + "." + (f" {run.intervals.statement} {LEGEND}" * (position == 0))
        header, *body = (" & ".join(row) + r" \\" for row in _grid(table, escaped, shown))
        lines += ["", r"\begin{table}", r"\centering", rf"\caption{{{escaped(caption)}}}"]
        lines += [rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}", r"\toprule", header]
        lines += [r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _all_tables(run: Run) -> list[Table]:
    return [*overview(run.intervals), *by_appliance(run.intervals), times(run)]


def _table(title: str, estimates: pd.DataFrame, rows: str, columns: str) -> Table:
    body = [
        (str(name), [cell(*row) for row in own[["mean", "low", "high", "best"]].to_numpy()])
        for name, own in estimates.groupby(rows, sort=False)
    ]
    return Table(title, list(map(str, estimates[columns].unique())), body)


def _grid(
    table: Table, escaped: Callable[[str], str], shown: Callable[[Cell], str]
) -> list[list[str]]:
    body = [[escaped(name), *map(shown, cells)] for name, cells in table.rows]
    return [["", *map(escaped, table.columns)], *body]


def _windows(datasets: Mapping[Any, Any]) -> str:
    return "; ".join(
        f"{name}, building {building}, "
        f"from {times['start_time'] or 'its start'} to {times['end_time'] or 'its end'}"
        for name, source in datasets.items()
        for building, times in source["buildings"].items()
    )


def _listed(values: Mapping[Any, Any]) -> str:
    return ", ".join(
        f"{key} {f'{value.__module__}.{value.__name__}' if isinstance(value, type) else value}"
        for key, value in values.items()
    )
