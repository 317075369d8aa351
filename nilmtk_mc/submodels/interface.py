"""What a chain asks of a sub-model."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import Params, read_params
from nilmtk_crf.support.workers import Workers


@dataclass(frozen=True)
class Recipe:
    """How to make one appliance's sub-models."""

    name: str
    adapter: type[SubModel]
    make: Any  # the Disaggregator class or factory that the adapter wraps
    params: Mapping[str, Any]
    extra_signals: tuple[str, ...]
    n_jobs: int | None
    # The adapter's `prepare` fills these in.
    needs_parent: bool = False  # a chained model builds on the target's lone one
    second_pass: bool = False  # one chained model, on lone estimates, serves all a target's chains
    foreign: bool = False  # someone else's code: it runs in this process, and is never cached
    lacks: tuple[str, ...] = ()  # methods that saving would need

    @property
    def title(self) -> str:
        return f"{self.name} {self.params.get('preset', '')}".strip()

    def build(self, appliance: Hashable, seed: int) -> SubModel:
        return self.adapter(self, appliance, seed)


class Estimate(NamedTuple):
    """What a lone model makes of mains."""

    watts: np.ndarray  # the mean estimate
    detail: Any = None  # for its own second pass


class SubModel:
    """One appliance's watts from a residual of mains."""

    PARAMS: ClassVar[type[Params]] = Params
    READS_EXTRA_SIGNALS: ClassVar[bool] = False

    def __init__(self, recipe: Recipe, appliance: Hashable, seed: int) -> None:
        self.recipe, self.appliance, self.seed = recipe, appliance, seed

    @classmethod
    def prepare(cls, recipe: Recipe) -> Recipe:
        """The recipe, checked and completed. Bad parameters raise ValueError."""
        cls.options(recipe)
        return recipe

    @classmethod
    def options(cls, recipe: Recipe) -> dict[str, Any]:
        """The values of this adapter's `PARAMS`."""
        return read_params(recipe.params, [cls.PARAMS], f"The sub-model {recipe.name!r}")

    @classmethod
    def by_appliance(cls, recipe: Recipe) -> dict[str, Mapping]:
        """Those of the given parameters that are dicts with an entry for each appliance."""
        return {}

    def identity(self) -> list[Any]:
        """All that decides the result of a fit in this process, besides the data and the code."""
        recipe = self.recipe
        return [recipe.name, recipe.params, recipe.extra_signals, self.appliance, self.seed]

    def fit(self, mains: Recording, watts: np.ndarray, parent: Self | None) -> None:
        """`watts` is NaN without a label. `parent` is the target's lone model, if needed."""
        raise NotImplementedError

    def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        """float32 (samples,), finite and not negative."""
        raise NotImplementedError

    def predict_after(
        self, mains: Recording, before: Sequence[np.ndarray], unbiased: bool, lone: Estimate | None
    ) -> np.ndarray:
        """The same as a link of a chain, whose earlier links predicted the watts `before`.

        A link that `builds_on_lone` is given what `consult` made of its target's lone model.
        """
        return self.predict(mains.without(before), unbiased)

    def earns_its_chain(self, clearly_better: bool, clearly_worse: bool) -> bool:
        """Whether to keep a chain that ends here, given how it compares with the lone model."""
        return clearly_better

    def typical_watts(self) -> float | None:
        """The size of the largest loads that the model knows, if it can tell."""
        return None

    def export(self) -> Any:
        raise NotImplementedError

    def restore(self, tree: Any) -> None:
        raise NotImplementedError

    # What an adapter writes if its recipe has a `second_pass`

    @property
    def is_second_pass(self) -> bool:
        """Whether `before` is the earlier appliances' lone estimates, not their links' watts."""
        return False

    @property
    def builds_on_lone(self) -> bool:
        return False

    def rehearse(
        self, lone: Sequence[SubModel], mains: Recording, watts: np.ndarray, workers: Workers
    ) -> Any:
        """What the second passes of all appliances are trained on."""
        raise NotImplementedError

    def fit_second_pass(self, practice: Any, target: int, lone: Self) -> None:
        raise NotImplementedError

    def consult(
        self, lone: Sequence[SubModel], mains: Recording, workers: Workers
    ) -> list[Estimate]:
        raise NotImplementedError
