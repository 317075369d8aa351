"""From the `sub_model` and `sub_model_params` parameters to each appliance's recipe."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from nilmtk.disaggregate import CO, FHMMExact, Hart85

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.support.params import Params, check_appliances, did_you_mean
from nilmtk_mc.networks.disaggregators import DAE, GRU, Seq2Point, TreeCNN
from nilmtk_mc.submodels.co import StockCO
from nilmtk_mc.submodels.crf import LinkCRF
from nilmtk_mc.submodels.fhmm import StockFHMM
from nilmtk_mc.submodels.hart85 import EdgeDetection
from nilmtk_mc.submodels.interface import Recipe, SubModel
from nilmtk_mc.submodels.network import LinkNetwork
from nilmtk_mc.submodels.third_party import ThirdParty

BUILT_IN: dict[str, tuple[type[SubModel], type]] = {
    "crf": (LinkCRF, LinearChainCRFDisaggregator),
    "co": (StockCO, CO),
    "fhmm": (StockFHMM, FHMMExact),
    "hart85": (EdgeDetection, Hart85),
    "dae": (LinkNetwork, DAE),
    "gru": (LinkNetwork, GRU),
    "seq2point": (LinkNetwork, Seq2Point),
    "treecnn": (LinkNetwork, TreeCNN),
}
DEFAULT = "crf"
FOREIGN_PREFIX = "foreign:"


class SubModelParams(Params):
    sub_model: Any = DEFAULT  # Selection checks it
    """What each link is: `"crf"`, `"co"`, `"fhmm"`, `"hart85"`, `"dae"`, `"gru"`, `"seq2point"`,
    `"treecnn"`, a Disaggregator's class or factory, or a dict of these by appliance."""
    sub_model_params: Mapping | None = None
    """The sub-model's own parameters. They are by appliance when `sub_model` is."""


class Selection:
    """The sub-model of every appliance. Bad choices raise ValueError at construction."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        choice, options = params["sub_model"], dict(params["sub_model_params"] or {})
        self._by_appliance = isinstance(choice, Mapping)
        self._named: dict[Hashable, Recipe] = {}
        if self._by_appliance:
            if not all(isinstance(own, Mapping) for own in options.values()):
                raise ValueError("With 'sub_model' by appliance, so is 'sub_model_params'.")
            for name in {**choice, **options}:
                own = options.get(name, {})
                self._named[name] = _recipe(choice.get(name, DEFAULT), own, params)
            choice, options = DEFAULT, {}
        self._others = _recipe(choice, options, params)
        self._all = [*self._named.values(), self._others]
        self._check_signals_are_read(self._all)

    @property
    def title(self) -> str:
        # It is needed before the appliances are known, so it names what any others would get.
        named, others = sorted({r.title for r in self._named.values()}), self._others.title
        if not named:
            return others
        return " + ".join(named) + ("" if others in named else f", else {others}")

    @property
    def has_foreign(self) -> bool:
        return any(recipe.foreign for recipe in self._all)

    def recipe(self, appliance: Hashable) -> Recipe:
        return self._named.get(appliance, self._others)

    def check_appliances(self, appliances: list[Hashable]) -> None:
        check_appliances("sub_model", self._named, appliances)
        self._check_signals_are_read(map(self.recipe, appliances))
        for recipe in self._all:
            for key, value in recipe.adapter.by_appliance(recipe).items():
                check_appliances(key, value, appliances)

    def check_savable(self) -> None:
        for recipe in self._all:
            if recipe.lacks:
                raise ValueError(
                    f"A chain of {recipe.name} cannot be saved: it has no {recipe.lacks[0]}. "
                    "Write one, or leave 'save_model_path' out."
                )

    def saved_params(self) -> dict[str, Any]:
        """The two parameters as plain values. A foreign model leaves only its name."""
        if not self._by_appliance:
            return _saved(self._others)
        saved = {name: _saved(recipe) for name, recipe in self._named.items()}
        return {
            key: {name: own[key] for name, own in saved.items()}
            for key in SubModelParams.model_fields
        }

    def _check_signals_are_read(self, recipes: Iterable[Recipe]) -> None:
        if self._others.extra_signals and not any(r.adapter.READS_EXTRA_SIGNALS for r in recipes):
            raise ValueError("Every sub-model reads only power, so 'extra_signals' cannot apply.")


def loaded_params(saved: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The two parameters of a saved model, with foreign classes taken from those given now."""
    choice = saved["sub_model"]
    names = choice.values() if isinstance(choice, Mapping) else [choice]
    foreign = {n.removeprefix(FOREIGN_PREFIX) for n in names if n.startswith(FOREIGN_PREFIX)}
    if not foreign:
        return {}
    passed = {key: given.get(key, default) for key, default in SubModelParams()}
    if isinstance(choice, Mapping) and isinstance(passed["sub_model"], Mapping):
        # Ours keep the parameters that they were trained with.
        ours = {a: own for a, own in saved["sub_model_params"].items() if choice[a] in BUILT_IN}
        passed["sub_model_params"] = dict(passed["sub_model_params"] or {}) | ours
    if Selection(passed).saved_params()["sub_model"] != choice:
        raise ValueError(
            f"The saved chains use {' and '.join(sorted(foreign))}, which is not ours to "
            "load. Give MCNILM the 'sub_model' and 'sub_model_params' that it was trained with."
        )
    return passed


def _saved(recipe: Recipe) -> dict[str, Any]:
    if recipe.foreign:
        return {"sub_model": FOREIGN_PREFIX + recipe.name, "sub_model_params": {}}
    return {"sub_model": recipe.name, "sub_model_params": dict(recipe.params)}


def _recipe(choice: Any, options: Mapping[str, Any], params: Mapping[str, Any]) -> Recipe:
    name = next((name for name, (_, cls) in BUILT_IN.items() if choice is cls), choice)
    if isinstance(name, str) and name in BUILT_IN:
        adapter, make = BUILT_IN[name]
    elif callable(choice):
        adapter, make, name = ThirdParty, choice, "The sub-model"
    else:
        hint = did_you_mean(choice, BUILT_IN) if isinstance(choice, str) else ""
        raise ValueError(
            f"'sub_model' must be one of {list(BUILT_IN)}, a Disaggregator's class or factory "
            f"(not an instance), or a dict of these by appliance, not {choice!r}.{hint}"
        )
    signals, n_jobs = tuple(params.get("extra_signals", ())), params.get("n_jobs")
    return adapter.prepare(Recipe(name, adapter, make, options, signals, n_jobs))
