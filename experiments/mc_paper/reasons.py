"""Where the saving that GBA expects of its chains is lost."""

import numpy as np
import pandas as pd

from experiments.mc_paper.jackknife import cell_of, scores_of
from experiments.mc_paper.protocols import Arrays
from experiments.mc_paper.study import Study
from nilmtk_crf.support.workers import Workers
from nilmtk_mc.chaining.chains import ChainRunner, node_of, nodes_of
from nilmtk_mc.experiment.tables import Table
from nilmtk_mc.searches.judge import Chain
from nilmtk_mc.submodels.interface import SubModel


def reasons(study: Study) -> pd.DataFrame:
    """What each of GBA's chains saves on the search and test sets. Each cell is a `scores_of`."""
    twins = [study.links.twin(target) for target in range(study.size)]
    chains, pairs = study.chains("gba", study.size), study.chains("exhaustive", 2)
    study.links.train(nodes_of(chains))
    rows = {}
    for half, data in {"search": study.search, "test": study.test}.items():
        runner = ChainRunner(study.links.models, data[0], Workers())
        for chain, pair, twin in zip(chains, pairs, twins, strict=True):
            name = " > ".join(str(study.names[link]) for link in chain)
            last_link = study.links.models[node_of(chain)]
            rows[half, name] = _savings(runner, data, chain, pair, last_link, twin)
    index = pd.MultiIndex.from_tuples(rows, names=["half", "chain"])
    return pd.DataFrame(list(rows.values()), index)


def _savings(
    runner: ChainRunner,
    data: Arrays,
    chain: Chain,
    best_pair: Chain,
    last_link: SubModel,
    twin: SubModel,
) -> dict[str, np.ndarray]:
    """The lone model's MAE, and the watts by which other estimates are better."""
    (mains, watts), (*removed, target) = data, chain

    def error(own: Chain) -> np.ndarray:
        return scores_of(watts[:, own[-1]], runner.run([own])[0])

    def saved(own: Chain) -> np.ndarray:
        return error(own[-1:]) - error(own)

    alone = error(chain[-1:])
    residual = mains.without([np.nan_to_num(watts[:, other]) for other in removed])
    ideal = scores_of(watts[:, target], last_link.predict(residual, False))
    retrained = scores_of(watts[:, target], twin.predict(mains, False))
    return {
        "alone": alone,
        "path's weight": sum((saved(chain[i : i + 2]) for i in range(len(removed))), 0 * alone),
        "its last pair": saved(chain[-2:]),
        "the chain": saved(chain),
        "on true residuals": alone - ideal,
        "the best pair": saved(best_pair),
        "alone, retrained": alone - retrained,
    }


def summary(by_seed: list[pd.DataFrame], title: str) -> Table:
    """The means of such tables over appliances and seeds, with their intervals."""
    halves, rows = ["search", "test"], []
    for column in by_seed[0]:
        scores = [[own.loc[half, column].tolist() for own in by_seed] for half in halves]
        rows.append((column, [cell_of(own) for own in np.mean(scores, axis=2)]))
    return Table(title, halves, rows)
