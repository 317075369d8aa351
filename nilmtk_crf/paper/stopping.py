"""When a trainer stops."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nilmtk_crf.support.progress import progress_bar

log = logging.getLogger(__name__)

PATIENCE = 3


@dataclass(frozen=True)
class Stopping:
    """CRF++'s rule: three iterations in a row change the objective by less than a share of it."""

    max_iterations: int
    tolerance: float

    def follow(
        self, iterates: Iterator[tuple[np.ndarray, float]], verbose: bool
    ) -> tuple[np.ndarray, list[float]]:
        """The last weights, and the objective after each iteration. Iterate 0 is the start."""
        weights, objective = next(iterates)
        objectives, calm = [objective], 0
        with progress_bar(verbose, total=self.max_iterations, desc="CRF") as bar:
            for weights, objective in iterates:  # noqa: B007
                calm = calm + 1 if objectives[-1] - objective < self.tolerance * objective else 0
                objectives.append(objective)
                bar.update()
                if calm == PATIENCE or len(objectives) > self.max_iterations:
                    break
        log.info("Objective %.6g after %d iterations", objective, len(objectives) - 1)
        return weights, objectives[1:] or objectives
