"""The settings of the trees: the few that an ablation study would vary."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt

from nilmtk_crf.boosted.features import GROUPS
from nilmtk_crf.states import MAX_STATES, are_bounds
from nilmtk_crf.support.params import Params, must_be

RISING_WATTS = must_be(
    f"a dict from appliance to a rising list of fewer than {MAX_STATES} watt values",
    lambda v: isinstance(v, Mapping) and all(map(are_bounds, v.values())),
)
SOME_GROUPS = must_be(
    f"a list of one or more of {[*GROUPS]}",
    lambda v: isinstance(v, list | tuple) and v and all(group in GROUPS for group in v),
    GROUPS,
)


class BoostedParams(Params):
    states: Annotated[Any, RISING_WATTS] | None = None
    """`{appliance: [the highest watts of each state but the last]}`, for up to 32 states. By
    default, the states are found in the training data."""
    n_stages: PositiveInt | None = None
    """How many stages of boosting there are. Each adds 10 trees for each state. By default 9,
    rising to 22 for recordings of a year, or 8 in each of four forests if runs are few."""
    n_leaves: Annotated[int, Field(ge=2, le=256)] = 16
    """The most leaves that a tree has."""
    synthetic_homes: NonNegativeInt | None = None
    """How many recordings of composite homes the trees see besides the real one, each counting as
    much as it does. By default from 1 to 20: more where the appliance has few real examples. With
    6 or more and three days of data, four small forests are averaged in place of one."""
    feature_groups: Annotated[Any, SOME_GROUPS] | None = None
    """The groups of features of mains power that the trees read: a list of any of `"level"`,
    `"pulse"`, `"difference"`, `"range"`, `"ripple"`, `"step"`, `"cycling"` and `"programme"`. By
    default all. Extra signals are read whatever this says."""
    transition_weight: Annotated[float, Field(ge=0, le=10)] = 1.0
    """Multiplies the scores of moves between states, in training and in prediction. At 0 there is
    no chain, and each sample is classified alone."""
    adapt: bool = False
    """Whether the model teaches itself on each frame of mains before it predicts that frame. It
    finds the runs that it is sure of, and learns that home's machines from them. This is for homes
    that it was not trained on, and needs three days in one frame. The fitted model is not changed.
    """
