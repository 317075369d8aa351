"""Disaggregators by name, as the experiments' command lines spell them."""

from typing import Any

import yaml

from nilmtk_crf.support.params import did_you_mean
from nilmtk_mc.experiment.methods import MODELS, build_model

METHODS = MODELS | {
    "mc": MODELS["mcnilm"],
    "off": "experiments.baselines.AlwaysOff",
    "lightgbm": "experiments.baselines.StateClassifiers",
}
HELP = f"any of {', '.join(METHODS)}, each perhaps with parameters: 'mc {{sub_model: co}}'"


def make(method: str, **params: Any) -> Any:
    name, _, text = method.partition(" ")
    if name not in METHODS:
        raise ValueError(f"There is no method {name!r}.{did_you_mean(name, METHODS)}")
    return build_model(METHODS[name], params | (yaml.safe_load(text) or {}))
