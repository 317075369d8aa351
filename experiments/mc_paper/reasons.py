"""Where the saving that GBA expects of its chains is lost."""

import numpy as np
import pandas as pd

from experiments.mc_paper.study import Study
from nilmtk_mc.chaining.chains import node_of


def reasons(study: Study) -> pd.DataFrame:
    """For each appliance, GBA's chain and what it saves in watts of MAE on the search set."""
    mains, watts = study.search
    chains = study.chains("gba", study.size)

    def saved(chain: tuple[int, ...]) -> float:
        alone, chained = study.judge.losses([chain[-1:], chain])
        return alone - chained

    rows = {}
    for chain in chains:
        *removed, target = chain
        (alone,) = study.judge.losses([chain[-1:]])
        chained = saved(chain)
        residual = mains.without([np.nan_to_num(watts[:, other]) for other in removed])
        ideal = study.links.models[node_of(chain)].predict(residual, False)
        twin = study.links.twin(target).predict(mains, False)
        rows[" > ".join(str(study.names[link]) for link in chain)] = {
            "alone": alone,
            "path's weight": sum(saved(chain[i : i + 2]) for i in range(len(removed))),
            "its last pair": saved(chain[-2:]),
            "the chain": chained,
            "on true residuals": alone - np.nanmean(np.abs(ideal - watts[:, target])),
            "alone, retrained": alone - np.nanmean(np.abs(twin - watts[:, target])),
        }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    return table
