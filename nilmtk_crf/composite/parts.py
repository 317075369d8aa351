"""Real homes taken apart: each plug's machine, and the background that is left without them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nilmtk_crf.composite.labels import homes, metered_rows
from nilmtk_crf.composite.machines import Machine, per_watt
from nilmtk_crf.composite.resolution import resolution
from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import shifted

LEAST_BACKGROUND = 0.05  # of the movement in mains; with less, the building is only its plugs


@dataclass(frozen=True)
class Parts:
    mains: Recording
    watts: np.ndarray  # (samples, appliances)
    background: Recording  # mains without the machines
    unknown: np.ndarray  # (samples, appliances) where an appliance may be left in the background
    machines: list[list[Machine]]  # of each appliance
    lived_in: np.ndarray  # by building, whether it has a background at all
    per_watt: np.ndarray  # (signals,) what a watt of the usual loads adds to each
    resolutions: np.ndarray  # (buildings, signals) the steps of a coarse meter, or 0

    @classmethod
    def of(cls, mains: Recording, watts: np.ndarray, offs: Sequence[float]) -> Parts:
        """`offs` has the most watts of each appliance's off state."""
        rest, unknown = mains.signals.copy(), np.ones(watts.shape, bool)
        machines: list[list[Machine]] = [[] for _ in offs]
        for rows, home in homes(mains):
            for appliance, off in enumerate(offs):
                plug = watts[rows, appliance]
                if (keep := metered_rows(home, plug)).any():
                    machine = Machine.of(home.select(keep), plug[keep], off)
                    machines[appliance].append(machine)
                    own = rows.start + np.flatnonzero(keep)
                    rest[own] -= machine.imprint
                    unknown[own, appliance] = np.isnan(plug[keep])
        np.maximum(rest[:, 0], 0, out=rest[:, 0], where=~mains.generating())
        background = replace(mains, signals=rest)
        steps, of_rows = _steps(mains), mains.building_of_rows()
        left, whole = (np.bincount(of_rows, np.abs(own[0])) for own in (_steps(background), steps))
        lived_in = left > LEAST_BACKGROUND * whole
        coarse = np.array([[*map(resolution, home.signals.T)] for _, home in homes(mains)])
        return cls(mains, watts, background, unknown, machines, lived_in, per_watt(steps), coarse)


def _steps(mains: Recording) -> np.ndarray:
    return np.array([x - shifted(x, mains.lengths, -1) for x in mains.signals.T.copy()], float)
