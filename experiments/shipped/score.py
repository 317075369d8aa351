"""Score a finished model on sub-metered homes that it has not seen, from their mains alone.

python -m experiments.shipped.score HOME.csv [--model FOLDER]

"MAE shown" is of what `breakdown` tells, which is nothing for an appliance without a figure.
"""

import argparse
from pathlib import Path

import pandas as pd

import nilmtk_mc
from experiments.shipped import material, trials
from experiments.shipped.card import DIGITS
from experiments.shipped.recordings import read_home
from experiments.shipped.rules import is_shown
from experiments.shipped.terms import CREDITS
from nilmtk_crf.neural import PRETRAINED, folder_of
from nilmtk_mc.shipped.card import card_of
from nilmtk_mc.shipped.homes import home_in
from nilmtk_mc.shipped.model import homes_seen_by


def score(folder: Path, path: Path) -> pd.DataFrame:
    model = nilmtk_mc.load_model(folder)
    if (home := home_in([path.name], CREDITS)) in homes_seen_by(model):
        raise ValueError(f"the model has learned from {home}")
    watts, rules = read_home(path), card_of(model, folder).rules
    # Published figures count a plug's standby, so here it stays in.
    table = watts.rename(columns={a: b for a, b in material.SAME_KIND.items() if b not in watts})
    days = max(round(len(table) / material.DAY), 1)
    found = trials.predicted(model, path.name, days, trials.AS_RECORDED, table)
    scores = pd.DataFrame(trial.scores() for trial in found).set_index("appliance")
    shown, factors = (
        is_shown(scores, rules.least_confidence),
        [rules.factor(name, days) for name in scores.index],
    )
    return scores[list(DIGITS)].assign(
        **{
            "MAE shown": scores["MAE"].where(shown, scores["always-off MAE"]),
            "kWh low": (scores["kWh"] / factors).where(shown),
            "kWh high": (scores["kWh"] * factors).where(shown),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, nargs="+", help="CSV files of mains and plugs")
    parser.add_argument("--model", default=PRETRAINED, metavar="FOLDER")
    args = parser.parse_args()
    for path in args.homes:
        scores = score(folder_of(args.model), path)
        scores.loc["mean"] = scores[["MAE", "always-off MAE", "F1", "MAE shown"]].mean()
        print(f"{path.name}\n{scores.round(2).to_string(na_rep='-')}\n", flush=True)


if __name__ == "__main__":
    main()
