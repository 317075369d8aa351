"""nilmtk-mc train"""

from pathlib import Path
from typing import Any

import pandas as pd

from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.neural import folder_of
from nilmtk_crf.support.saving import MODEL_FILE
from nilmtk_mc.datasets.homes import Request, read_homes
from nilmtk_mc.experiment.methods import build_model
from nilmtk_mc.experiment.yaml_file import parse_yaml
from nilmtk_mc.loading import load_model
from nilmtk_mc.user_files.errors import about
from nilmtk_mc.user_files.writing import check_output


def main(
    data: Path,
    folder: Path,
    model: str,
    start_from: str | None,
    settings: list[str],
    appliances: list[str] | None,
    buildings: list[int] | None,
    start: str | None,
    end: str | None,
    period: float | None,
    overwrite: bool,
    **csv_options: Any,
) -> None:
    if period is not None and period < 1:
        raise ValueError(f"--period must be at least 1 second, not {period}")
    check_output(folder / MODEL_FILE, overwrite)
    params = dict(map(_setting, settings))
    if start_from := start_from or params.get("start_from"):
        if model != "crf":
            raise ValueError(f"only the CRF can start from another model, and {model} cannot")
        first = load_model(folder_of(str(start_from)))
        inherited = {"preset": "neural", "adapt": first.params.get("adapt", False)}
        params, period = (
            inherited | params | {"start_from": start_from},
            period or first.sample_period_,
        )
    disaggregator = build_model(model, params)
    if not isinstance(disaggregator, ArrayDisaggregator):
        raise ValueError(f"{model} cannot be saved; use --model mcnilm --set sub_model={model}")

    homes = read_homes(data, buildings, Request(appliances, start, end, period), csv_options)
    names = dict.fromkeys(name for home in homes for name in home.appliances)
    if not names:
        raise ValueError(f"{data} has no appliance to learn")
    print(*(home.summary for home in homes), sep="\n", end="\n\n", flush=True)
    disaggregator.partial_fit(
        [home.mains for home in homes],
        [(name, [home.appliances.get(name, pd.DataFrame()) for home in homes]) for name in names],
    )
    disaggregator.save_model(folder)
    print(f"{disaggregator!r}\n\nSaved in {folder}")


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, not {text!r}")
    with about(f"--set {name}"):
        return name.strip(), parse_yaml(value)
