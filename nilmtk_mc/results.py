"""The results of a run of NILMTK's API as tables."""

import re
from collections.abc import Mapping

import pandas as pd
from nilmtk.api import API

from nilmtk_crf.support.quiet import keeping_warning_filters
from nilmtk_mc.datasets.names import label

TRUTH = "Measured"


@keeping_warning_filters
def tidy_results(api: API) -> pd.DataFrame:
    """One row for each score: dataset, building, method, appliance, metric and value.

    API with `chunk_size` scores each chunk, and has a column "chunk" too. A study has the
    columns "seed" and "fold" too, and the scores of always-off.

    `api` is NILMTK's API after its run, or `run` from `run_experiment`:

    >>> scores = tidy_results(run)
    """
    if getattr(api, "is_study", False):
        return api.scores.copy()
    keys = [
        (re.compile(rf"{re.escape(f'{dataset}_{building}')}(?:_(\d+))?_(.+)"), dataset, building)
        for dataset, source in api.test_datasets_dict.items()
        for building in source["buildings"]
    ]
    rows = []
    for key, scores in zip(api.errors_keys, api.errors, strict=True):
        # API joins names with underscores, which the names themselves may hold.
        dataset, building, chunk, metric = next(
            (dataset, building, match[1], match[2])
            for pattern, dataset, building in keys
            if (match := pattern.fullmatch(key))
            and match[2] in api.metrics
            and (match[1] is None or api.chunk_size)
        )
        rows += [
            (dataset, building, chunk and int(chunk), method, label(appliance), metric, value)
            for method in scores
            for appliance, value in scores[method].items()
        ]
    columns = ["dataset", "building", "chunk", "method", "appliance", "metric", "value"]
    table = pd.DataFrame(rows, columns=columns).astype({"value": float})
    return table if table["chunk"].notna().any() else table.drop(columns="chunk")


def comparison(
    results: pd.DataFrame, rows: str = "method", columns: str = "metric"
) -> pd.DataFrame:
    """Means of tidy results, in the experiment's order; NaN scores are left out.

    `rows` and `columns` each name a column of `results`. With `run` from `run_experiment`:

    >>> table = comparison(tidy_results(run), rows="appliance", columns="metric")
    """
    means = results.groupby([rows, columns], sort=False)["value"].mean().unstack()
    return means.reindex(index=results[rows].unique(), columns=results[columns].unique())


def energy_table(api: API) -> pd.DataFrame:
    """kWh of each appliance in the last test building: as measured, and by each method.

    These are the sums of the watts that were scored, over the rows at which the plug has a
    reading, so they agree with SAE. An appliance without a plug is summed over all rows.

    `api` is NILMTK's API after its run, or `run` from `run_experiment`:

    >>> measured = energy_table(run)["Measured"]
    """
    return kwh(api.gt_overall, api.pred_overall, api.sample_period)


def kwh(
    truth: pd.DataFrame, predictions: Mapping[str, pd.DataFrame], period: float
) -> pd.DataFrame:
    """The `energy_table` of one building."""
    totals = [truth.astype(float).sum()]
    for watts in predictions.values():
        unread = truth.isna().reindex_like(watts).eq(True)
        totals.append(watts.astype(float).mask(unread).sum())
    table = pd.concat(totals, axis=1, keys=[TRUTH, *predictions]) * period / 3.6e6
    return table.set_axis([label(name) for name in table.index])
