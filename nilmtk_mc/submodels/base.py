"""What a chain asks of a sub-model."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nilmtk_crf.recording import Recording


@dataclass(frozen=True)
class Recipe:
    """How to make one appliance's sub-models."""

    name: str
    adapter: type["SubModel"]
    make: Any  # the Disaggregator class or factory that the adapter wraps
    params: Mapping[str, Any]
    extra_signals: tuple[str, ...] = ()
    n_jobs: int | None = None
    warm_start: bool = False

    @property
    def cacheable(self) -> bool:
        return not self.adapter.FOREIGN

    def build(self, appliance: Hashable, seed: int) -> "SubModel":
        return self.adapter(self, appliance, seed)


class SubModel:
    """One appliance's watts from a residual of mains."""

    FOREIGN: ClassVar[bool] = False  # runs in this process, and is never cached
    READS_EXTRA_SIGNALS: ClassVar[bool] = False

    def __init__(self, recipe: Recipe, appliance: Hashable, seed: int) -> None:
        """Raises ValueError on bad parameters."""
        self.recipe, self.appliance, self.seed = recipe, appliance, seed

    def fit(self, mains: Recording, watts: np.ndarray, parent: "SubModel | None") -> None:
        """`parent` is the same target's lone model, if the recipe asks for a warm start."""
        raise NotImplementedError

    def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        """float32 (samples,), finite and not negative."""
        raise NotImplementedError

    def export(self) -> Any:
        raise NotImplementedError

    def restore(self, tree: Any) -> None:
        raise NotImplementedError
