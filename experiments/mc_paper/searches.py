"""Figure 2 and Tables 2 and 3: every search on one pool of sub-models."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.mc_paper.jackknife import cell_of, estimate
from experiments.mc_paper.study import Study, for_each
from nilmtk_mc.chaining.chains import nodes_of
from nilmtk_mc.experiment.tables import Table
from nilmtk_mc.searches import SEARCHES, exhaustive

COMPARED = ("single_exhaustive", "single_greedy", "exhaustive", "gba", "gba_checked")


def scores(studies: list[Study], max_length: int, metric: str) -> dict[str, np.ndarray]:
    """Each search's test scores, with a row for each seed."""

    def measure(study: Study) -> dict[str, np.ndarray]:
        chosen = {"Alone": study.lone, "Ave-MC": exhaustive.all_chains(study.size, max_length)}
        for name in COMPARED:
            chosen[SEARCHES[name].title] = study.chains(name, max_length, metric)
        return {title: study.test_scores(chains, metric) for title, chains in chosen.items()}

    by_seed = for_each(studies, measure)
    return {title: np.array([own[title] for own in by_seed]) for title in by_seed[0]}


def table2(studies: list[Study]) -> pd.DataFrame:
    """GBA's counts depend on its chains, so there is a row for each seed."""
    size, counts = studies[0].size, {}
    for k in range(1, size + 1):
        counts[k] = {"Opt-MC": len(nodes_of(exhaustive.all_chains(size, k)))}
        for seed, study in enumerate(studies):
            gba = exhaustive.all_chains(size, min(k, 2)) + study.chains("gba", k)
            counts[k][f"GBA-MC, seed {seed}"] = len(nodes_of(gba))
    return pd.DataFrame(counts).rename_axis(columns="max length")


def table3(studies: list[Study], title: str) -> Table:
    """Each search's test scores, and then their differences from GBA's."""
    columns = {metric: scores(studies, studies[0].size, metric) for metric in ("mae", "sae", "f1")}
    rows = [(name, [cell_of(own[name]) for own in columns.values()]) for name in columns["mae"]]
    rows += [
        (f"{name} minus GBA-MC", [cell_of(own[name] - own["GBA-MC"]) for own in columns.values()])
        for name in columns["mae"]
        if name != "GBA-MC"
    ]
    return Table(title, [metric.upper() for metric in columns], rows)


def figure2(studies: list[Study], title: str, path: Path) -> Table:
    """The bands are intervals of the paired difference from the lone models."""
    lengths = range(1, studies[0].size + 1)
    by_length = [scores(studies, k, "mae") for k in lengths]
    alone = by_length[0]["Alone"]
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots(subplot_kw={"title": title, "xticks": lengths})
    axes.set(xlabel="longest chain allowed", ylabel="test MAE (W)")
    rows = []
    for name, style in {"Opt-SC": "--", "Ave-MC": "o-", "GBA-MC": "^-", "Opt-MC": "s-"}.items():
        changes = np.array([estimate(own[name] - alone) for own in by_length])
        mean, low, high = alone[:, 0].mean() + changes.T
        axes.plot(lengths, mean, style, label=name)
        axes.fill_between(lengths, low, high, alpha=0.15)
        rows.append((name, [cell_of(alone - own[name]) for own in by_length]))
    for name in ("Ave-MC", "Opt-MC"):
        leads = [cell_of(own[name] - own["GBA-MC"]) for own in by_length]
        rows.append((f"GBA-MC, against {name}", leads))
    axes.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)
    return Table(f"figure2, watts saved: {title}", [f"k = {k}" for k in lengths], rows)
