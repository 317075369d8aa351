"""Opening the shipped model."""

from collections.abc import Mapping
from typing import Any

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.neural import SHIPPED
from nilmtk_crf.support.params import ALIASES, did_you_mean

FOR_TRAINING = ("pretrained_model_path", "save_model_path", "chunk_wise_training")


def pretrained(params: Mapping[str, Any] | None = None) -> LinearChainCRFDisaggregator:
    """The model that comes with the package. It is fitted, and needs only mains, at 60 s.

    It knows 230 V European machines. `appliances_` names them, and `trained_on_` names the homes
    that it learned from, on which it must not be scored. `adapt` is on, so it teaches itself
    each home before it predicts. `params` may set `adapt`, `estimate`, `n_jobs` and `verbose`.

    >>> from nilmtk_mc.datasets import simulate_house
    >>> model = pretrained({"adapt": False})
    >>> [watts] = model.disaggregate_chunk([simulate_house(days=1)[["mains"]]])
    >>> "kettle" in watts
    True
    """
    cls, params = LinearChainCRFDisaggregator, dict(params or {})
    allowed = [key for key in cls.RUN_PARAMS + cls.PREDICTION_PARAMS if key not in FOR_TRAINING]
    for key in params:
        if ALIASES.get(key, key) not in allowed:
            raise ValueError(
                f"The pretrained model is fitted already, so it has no parameter {key!r}."
                + did_you_mean(key, allowed)
            )
    return cls(params | {"pretrained_model_path": SHIPPED})


def homes_seen_by(model: Any) -> list[str]:
    """The named homes that a fitted model has learned from."""
    return list(map(str, getattr(model, "trained_on_", ())))
