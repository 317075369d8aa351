"""Disaggregators by name, as the experiments' command lines spell them."""

from typing import Any

import yaml

from nilmtk_crf.support.params import did_you_mean
from nilmtk_mc.experiment.methods import MODELS, build_model
from nilmtk_mc.experiment.scores import ALWAYS_OFF

METHODS = MODELS | {
    "mc": MODELS["mcnilm"],
    "off": "experiments.baselines.AlwaysOff",
    "lightgbm": "experiments.baselines.StateClassifiers",
    "seeds": "experiments.baselines.MeanOfSeeds",
}
HELP = f"any of {', '.join(METHODS)}, each perhaps with parameters: 'mc {{sub_model: co}}'"


def make(method: str, **params: Any) -> Any:
    own = _entry(method)
    return build_model(own.pop("model"), params | own)


def entries(methods: list[str]) -> dict[str, dict[str, Any]]:
    """An experiment's "methods". The runner adds always-off, unless it is there by its name."""
    return {ALWAYS_OFF if method == "off" else method: _entry(method) for method in methods}


def _entry(method: str) -> dict[str, Any]:
    name, _, text = method.partition(" ")
    if name not in METHODS:
        raise ValueError(f"There is no method {name!r}.{did_you_mean(name, METHODS)}")
    return {"model": METHODS[name]} | (yaml.safe_load(text) or {})
