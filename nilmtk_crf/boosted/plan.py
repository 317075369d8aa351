"""How much boosting a recording gets: one large forest, or the mean of four small ones."""

from dataclasses import dataclass, replace

import numpy as np

from nilmtk_crf.boosted.params import BoostedParams
from nilmtk_crf.composite.homes import Mix
from nilmtk_crf.composite.strangers import DAY

STAGES, LEARNING_RATE = 9, 0.22
LEAST_ROWS, STAGE_ROWS = 4000, 10_000  # of a stage; between them, a third of the recording
USUAL_SECONDS, MOST_GROWTH = 45 * DAY, 2.5
POOL_STAGES = 12  # the pool that a forest's stages draw from has rows for this many

MOST_HOUSES, MOST_ROWS, ENOUGH_ON_ROWS = 20, 1_500_000, 50_000
HOME_SECONDS = 3 * DAY
# Trees know a load by its exact size, which is their strength where there is only one machine.
EXACT = Mix(lone_variety=0.05, lookalikes=False)
# From a few runs they learn the exact timing too, and then miss a programme that takes longer.
LOOSE = replace(EXACT, lone_timing=20, running=0.5)

# Where runs are few, luck decides which of many features that fit them a forest goes by.
SCARCE_HOUSES = 6  # an appliance that needs this many synthetic houses gets small forests
SMALL_STAGES, SMALL_ROWS, SMALL_RATE = 8, 5000, 0.28


@dataclass(frozen=True)
class Plan:
    stages: int
    stage_rows: int
    n_leaves: int
    learning_rate: float = LEARNING_RATE
    mixes: tuple[Mix, ...] = (EXACT,)  # each has a pool of rows
    forests_a_pool: int = 1

    @property
    def pool_rows(self) -> int:
        return POOL_STAGES * self.forests_a_pool * self.stage_rows


def houses_wanted(n_rows: int, n_on_rows: int) -> int:
    """Synthetic houses help where real examples are few, and do harm where they abound.

    There is always one, since only they have thermostats and solar panels.
    """
    return max(min(MOST_HOUSES, MOST_ROWS // n_rows, ENOUGH_ON_ROWS // n_on_rows), 1)


def plan_for(n_rows: int, period: float, params: BoostedParams, scarce: bool = False) -> Plan:
    """Past a month and a half, the stages and their rows grow with the root of the length."""
    growth = np.clip(np.sqrt(n_rows * period / USUAL_SECONDS), 1, MOST_GROWTH)
    # A recording that is shorter than one composite home has too little for forests to differ on.
    if scarce and n_rows * period >= HOME_SECONDS:
        stages, rows = params.n_stages or round(SMALL_STAGES * growth), int(SMALL_ROWS * growth)
        return Plan(stages, rows, params.n_leaves, SMALL_RATE, (EXACT, LOOSE), forests_a_pool=2)
    rows = int(np.clip(n_rows // 3, LEAST_ROWS, STAGE_ROWS * growth))
    return Plan(params.n_stages or round(STAGES * growth), rows, params.n_leaves)
