"""A run of an experiment as one HTML page that needs no other file."""

import base64
import io
from collections.abc import Iterator
from html import escape
from itertools import product
from types import SimpleNamespace
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from nilmtk_crf.support.files import PathLike, whole_file
from nilmtk_mc import plots
from nilmtk_mc.experiment.runner import Run
from nilmtk_mc.experiment.scores import HIGHER_IS_BETTER, IN_WATTS, LOWER_IS_BETTER, Tested
from nilmtk_mc.results import comparison, tidy_results

PLOTS_IN_A_ROW = 4
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc; }
p { color: #555; }
img { max-width: 100%; display: block; }
.tables { display: flex; flex-wrap: wrap; gap: 0 3rem; }
.table { overflow-x: auto; margin: 0.5rem 0 1rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
caption { text-align: left; font-weight: 600; white-space: nowrap; }
th, td { padding: 0.2rem 0.8rem; text-align: right; border-bottom: 1px solid #e4e4e4; }
th { font-weight: 400; color: #555; }
th:first-child { text-align: left; padding-left: 0; }
td:has(strong) { background: #e6f2e6; }
"""


def write_report(run: Run, path: PathLike, title: str) -> None:
    """Write the comparison, truth against prediction, energy and chains of `run_experiment`."""
    head = (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{STYLE}</style></head>"
    )
    with whole_file(path) as scratch:
        page = "\n".join([head, "<body>", _tag("h1", title), *_sections(run), "</body></html>"])
        scratch.write_text(page, encoding="utf-8")


def _sections(run: Run) -> Iterator[str]:
    results = tidy_results(run)
    yield _tag("p", f"Trained on {_windows(run.train_datasets_dict)}.")
    yield _tag(
        "p", f"Tested on {_windows(run.test_datasets_dict)}. Samples: {run.sample_period} s."
    )
    yield _tag("h2", "Comparison")
    means = comparison(results)
    best = pd.DataFrame({metric: _best(means[metric], metric) for metric in means})
    yield _table(means.rename(columns=_heading), "Mean over appliances and test buildings", best)
    yield _tag("p", "The best scores are in bold. A dash: undefined, as the appliance is never on.")
    for (dataset, building), tested in run.tested.items():
        yield _tag("h2", f"{dataset}, building {building}")
        own = results[(results["dataset"] == dataset) & (results["building"] == building)]
        yield from _building(own, tested)
    if run.chains:
        yield from _chains({name: SimpleNamespace(chains_=c) for name, c in run.chains.items()})


def _chains(models: dict[str, Any]) -> Iterator[str]:
    yield _tag("h2", "Chains")
    yield _tag("p", "What is predicted and taken out of mains, in order, before each appliance.")
    for name, model in models.items():
        figure = Figure(plots.chains_size(model), layout="constrained")
        plots.plot_chains(model, figure.subplots())
        chains = "; ".join(" then ".join(map(str, chain)) for chain in model.chains_.values())
        yield _tag("h3", name) + _image(figure, chains)


def _building(results: pd.DataFrame, tested: Tested) -> Iterator[str]:
    yield '<div class="tables">'
    for metric, scores in results.groupby("metric", sort=False):
        table = comparison(scores, "appliance", "method")
        yield _table(table, _heading(metric), table.apply(_best, axis=1, args=(metric,)))
    yield "</div>"
    yield _tag("h3", "Energy per appliance")
    figure = Figure(plots.energy_size(tested.energy))
    plots.plot_energy(tested.energy, figure.subplots())
    yield _image(figure, "Energy of each appliance by each method") + _table(tested.energy, "kWh")
    yield _tag("h3", "Truth against prediction")
    yield _tag("p", "Measured power is grey. Each row shows the appliance's busiest hours.")
    methods = list(tested.predictions.items())
    for appliance, first in product(tested.truth, range(0, len(methods), PLOTS_IN_A_ROW)):
        shown = dict(methods[first : first + PLOTS_IN_A_ROW])
        figure = plots.prediction_figure(tested.truth, shown, [appliance])
        yield _image(figure, f"Measured and predicted power of {appliance}")


def _windows(datasets: dict) -> str:
    return "; ".join(
        f"{name}, building {building}, "
        f"from {times['start_time'] or 'its start'} to {times['end_time'] or 'its end'}"
        for name, source in datasets.items()
        for building, times in source["buildings"].items()
    )


def _heading(metric: str) -> str:
    arrow = " \u2191" * (metric in HIGHER_IS_BETTER) + " \u2193" * (metric in LOWER_IS_BETTER)
    return metric + " (W)" * (metric in IN_WATTS) + arrow


def _best(scores: pd.Series, metric: str) -> pd.Series:
    best = scores.max() if metric in HIGHER_IS_BETTER else scores.min()
    return (scores == best) & (metric in HIGHER_IS_BETTER | LOWER_IS_BETTER) & (len(scores) > 1)


def _table(table: pd.DataFrame, caption: str, best: pd.DataFrame | None = None) -> str:
    rows = ["<th></th>" + "".join(_tag("th", name) for name in table.columns)]
    for row, name in enumerate(table.index):
        cells = _tag("th", name)
        for column, value in enumerate(table.iloc[row]):
            text = "\u2013" if pd.isna(value) else f"{value:.3f}"
            is_best = best is not None and best.iloc[row, column]
            cells += f"<td>{_tag('strong', text) if is_best else text}</td>"
        rows.append(cells)
    body = "".join(f"<tr>{cells}</tr>" for cells in rows)
    return f'<div class="table"><table>{_tag("caption", caption)}{body}</table></div>'


def _image(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=140, bbox_inches="tight")
    data = base64.b64encode(png.getvalue()).decode()
    width = round(figure.get_figwidth() * 96)
    return f'<img width="{width}" alt="{escape(description)}" src="data:image/png;base64,{data}">'


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"
