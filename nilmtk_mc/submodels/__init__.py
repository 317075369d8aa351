"""From the `sub_model` and `sub_model_params` parameters to each appliance's recipe."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from nilmtk.disaggregate import CO, FHMMExact, Hart85

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.host.params import Param, check_appliances, did_you_mean
from nilmtk_mc.networks.disaggregators import DAE, GRU, Network, Seq2Point, TreeCNN
from nilmtk_mc.submodels.base import Recipe, SubModel
from nilmtk_mc.submodels.co import StockCO
from nilmtk_mc.submodels.fhmm import StockFHMM
from nilmtk_mc.submodels.foreign import Foreign
from nilmtk_mc.submodels.hart85 import EdgeDetection
from nilmtk_mc.submodels.native import Native

BUILT_IN: dict[str, tuple[type[SubModel], type]] = {
    "crf": (Native, LinearChainCRFDisaggregator),
    "co": (StockCO, CO),
    "fhmm": (StockFHMM, FHMMExact),
    "hart85": (EdgeDetection, Hart85),
    "dae": (Native, DAE),
    "gru": (Native, GRU),
    "seq2point": (Native, Seq2Point),
    "treecnn": (Native, TreeCNN),
}
DEFAULT = "crf"
FOREIGN_PREFIX = "foreign:"

PARAMS = {
    "sub_model": Param(DEFAULT, "", lambda v: True),  # Menu checks it
    "sub_model_params": Param(None, "a dict", lambda v: isinstance(v, Mapping)),
}


class Menu:
    """The sub-model of every appliance. Bad choices raise ValueError at construction."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        choice, options = params["sub_model"], dict(params["sub_model_params"] or {})
        self._by_appliance = isinstance(choice, Mapping)
        self._recipes: dict[Hashable, Recipe] = {}
        if self._by_appliance:
            if not all(isinstance(own, Mapping) for own in options.values()):
                raise ValueError("With 'sub_model' by appliance, so is 'sub_model_params'.")
            for name in [*choice, *options]:
                own = options.get(name, {})
                self._recipes[name] = _recipe(choice.get(name, DEFAULT), own, params)
            choice, options = DEFAULT, {}
        self._others = _recipe(choice, options, params)
        self._chosen = list(self._recipes.values()) or [self._others]
        if params["extra_signals"] and not any(r.adapter.READS_EXTRA_SIGNALS for r in self._chosen):
            raise ValueError(f"{self.title} reads only power, so 'extra_signals' cannot apply.")

    @property
    def title(self) -> str:
        names = {f"{r.name} {r.params.get('preset', '')}".strip() for r in self._chosen}
        return " + ".join(sorted(names))

    @property
    def has_foreign(self) -> bool:
        return any(recipe.adapter.FOREIGN for recipe in self._chosen)

    def recipe(self, appliance: Hashable) -> Recipe:
        return self._recipes.get(appliance, self._others)

    def check_appliances(self, appliances: list[Hashable]) -> None:
        check_appliances("sub_model", self._recipes, appliances)
        for recipe in self._chosen:
            if isinstance(states := recipe.params.get("states"), Mapping) and recipe.cacheable:
                check_appliances("states", states, appliances)

    def check_savable(self) -> None:
        for recipe in self._chosen:
            if recipe.adapter is Foreign:
                Foreign(recipe, "appliance", 0).check_savable()

    def saved_params(self) -> dict[str, Any]:
        """The two parameters as plain values. A foreign model leaves only its name."""
        if not self._by_appliance:
            return dict(zip(PARAMS, _saved(self._others), strict=True))
        saved = {name: _saved(recipe) for name, recipe in self._recipes.items()}
        return {
            key: {name: pair[i] for name, pair in saved.items()} for i, key in enumerate(PARAMS)
        }


def loaded_params(saved: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The two parameters of a saved model, with foreign classes taken from those given now."""
    choice = saved["sub_model"]
    names = choice.values() if isinstance(choice, Mapping) else [choice]
    foreign = [n.removeprefix(FOREIGN_PREFIX) for n in names if n.startswith(FOREIGN_PREFIX)]
    if not foreign:
        return {}
    passed = {key: given.get(key, param.default) for key, param in PARAMS.items()}
    menu = Menu(passed | {"extra_signals": (), "n_jobs": None})
    if menu.saved_params()["sub_model"] != choice:
        raise ValueError(
            f"The saved chains use {' and '.join(sorted(set(foreign)))}, which is not ours to "
            "load. Give MCNILM the 'sub_model' and 'sub_model_params' that it was trained with."
        )
    return passed


def _saved(recipe: Recipe) -> tuple[str, dict[str, Any]]:
    if recipe.adapter.FOREIGN:
        return FOREIGN_PREFIX + recipe.name, {}
    return recipe.name, dict(recipe.params)


def _recipe(choice: Any, options: Mapping[str, Any], params: Mapping[str, Any]) -> Recipe:
    name = next((name for name, (_, cls) in BUILT_IN.items() if choice is cls), choice)
    if isinstance(name, str) and name in BUILT_IN:
        adapter, make = BUILT_IN[name]
    elif callable(choice):
        adapter, make, name = Foreign, choice, "The sub-model"
    else:
        hint = did_you_mean(choice, BUILT_IN) if isinstance(choice, str) else ""
        raise ValueError(
            f"'sub_model' must be one of {list(BUILT_IN)}, a Disaggregator's class or factory "
            f"(not an instance), or a dict of these by appliance, not {choice!r}.{hint}"
        )
    recipe = Recipe(name, adapter, make, options, tuple(params["extra_signals"]), params["n_jobs"])
    sample = getattr(recipe.build("appliance", 0), "model", None)  # checks the options
    if adapter is Foreign:
        return replace(recipe, name=type(sample).__name__)
    return replace(recipe, warm_start=isinstance(sample, Network) and sample.params["warm_start"])
