"""Train the shipped model on a folder of recordings, and write its card.

python -m experiments.shipped RECORDINGS WORK --install

Each home is first left out, and predicted by a model of the others. WORK keeps every model and
its predictions, so the same command resumes, or only fits the card again. WORK/model is the result.
"""

import argparse
import json
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
import yaml

import nilmtk_mc
from experiments.shipped import material, trials
from experiments.shipped.card import as_markdown, card_from, with_card
from experiments.shipped.recordings import Recorded, read_folder
from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.neural import SHIPPED
from nilmtk_crf.support.files import whole_file
from nilmtk_crf.support.saving import MODEL_FILE
from nilmtk_mc.datasets.names import MAINS
from nilmtk_mc.shipped.card import CARD_FILE, Card

PARAMS = {"preset": "neural", "adapt": True}
LEAST_DAYS = 7  # for a home to be tested on
LEAST_HOMES = 3
TRIALS = "trials.zip"
PAGE = Path(__file__).parents[2] / "docs" / "shipped-model.md"


def train(
    recordings: Sequence[Recorded],
    work: Path,
    appliances: Sequence[str],
    params: dict[str, Any],
    n_folds: int | None = None,
) -> Card:
    homes = _test_homes(recordings, appliances)
    n_folds = min(n_folds or len(homes), len(homes))
    folds = [list(homes)[first::n_folds] for first in range(n_folds)]
    recipe = {"appliances": list(appliances), "params": params, "folds": folds}
    _claim(work, recipe | {"recordings": joblib.hash([_contents(own) for own in recordings])})

    # The result comes first, so that it can be tried while the folds train.
    _fitted(work / "model", recordings, appliances, params)
    scores = []
    for fold in folds:
        folder = work / f"without {fold[0]}"
        if not (folder / TRIALS).exists():
            others = [own for own in recordings if own.home not in fold]
            model = _fitted(folder, others, appliances, params)
            print(f"Predicting {', '.join(fold)}", flush=True)
            found = (own for home in fold for own in trials.trials_in(model, home, homes[home]))
            trials.write_trials(folder / TRIALS, found)
        scores += [trial.scores() for trial in trials.read_trials(folder / TRIALS)]
    table = pd.DataFrame(scores)
    table.to_csv(work / "scores.csv", index=False)
    card = card_from(table, _names(recordings), recipe)
    _write(work / "model" / CARD_FILE, card.model_dump_json(indent=1) + "\n")
    return card


def install(model: Path, card: Card) -> None:
    """Make it this clone's shipped model, with its card in the manual."""
    for name in MODEL_FILE, CARD_FILE:
        with whole_file(SHIPPED / name) as scratch:
            shutil.copyfile(model / name, scratch)
    _write(PAGE, with_card(PAGE.read_text("utf-8"), card))


def _test_homes(
    recordings: Sequence[Recorded], appliances: Sequence[str]
) -> dict[str, pd.DataFrame]:
    homes = {}
    for home, watts in recordings:
        if material.has_usable_mains(watts):
            table = material.labelled(watts, appliances)
            if len(table) >= LEAST_DAYS * material.DAY and list(table) != [MAINS]:
                homes[home] = table
    if len(homes) < LEAST_HOMES:
        raise ValueError(
            f"a card needs {LEAST_HOMES} homes with {LEAST_DAYS} days of mains and plugs, and the "
            f"folder has {list(homes)}"
        )
    for name in appliances:
        if not any(name in table for table in homes.values()):
            raise ValueError(f"{name!r} cannot be tested: no home with mains has one plug of it")
        if sum(material.has_plug(watts, name) for _, watts in recordings) < 2:
            raise ValueError(f"{name!r} cannot be tested: only one recording has it")
    return homes


def _fitted(
    folder: Path, recordings: Sequence[Recorded], appliances: Sequence[str], params: dict[str, Any]
) -> ArrayDisaggregator:
    if not (folder / MODEL_FILE).exists():
        buildings = material.buildings_of(recordings, appliances)
        rows = sum(map(len, buildings))
        print(f"Training {folder.name}: {len(buildings)} buildings, {rows:,} rows", flush=True)
        model: Any = LinearChainCRFDisaggregator(params)
        model.partial_fit(*material.training_frames(buildings, appliances))
        model.trained_on_ = _names(recordings)
        model.save_model(folder)
    return nilmtk_mc.load_model(folder)


def _names(recordings: Sequence[Recorded]) -> list[str]:
    """In the order of their data sets and numbers."""
    homes = {own.home for own in recordings}
    return sorted(homes, key=lambda home: (home.split()[0], len(home), home))


def _contents(recorded: Recorded) -> tuple[str, list[str], int]:
    watts = recorded.watts
    return recorded.home, list(watts), int(pd.util.hash_pandas_object(watts).sum())


def _claim(work: Path, recipe: dict[str, Any]) -> None:
    """Models of another recipe must not end up in one card with this one's."""
    path = work / "recipe.json"
    earlier = json.loads(path.read_text("utf-8")) if path.exists() else recipe
    if differs := [key for key in recipe if earlier.get(key) != recipe[key]]:
        raise ValueError(f"{work} was begun with other {differs[0]}; choose another folder")
    _write(path, json.dumps(recipe, indent=1))


def _write(path: Path, text: str) -> None:
    with whole_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("recordings", type=Path, help="a folder of CSV and NILMTK files")
    add("work", type=Path, help="a folder outside the project")
    add("--appliances", nargs="+", default=material.APPLIANCES, metavar="TYPE")
    add("--params", type=yaml.safe_load, default={}, help=f"as YAML, on top of {PARAMS}")
    add("--folds", type=int, help="leave homes out in so many groups (default: one by one)")
    add("--install", action="store_true", help="replace this clone's shipped model and its card")
    args = parser.parse_args()
    if args.folds is not None and args.folds < 2:
        parser.error("--folds must be 2 or more")
    logging.basicConfig(format="%(message)s")
    try:
        LinearChainCRFDisaggregator(params := PARAMS | args.params)
        card = train(read_folder(args.recordings), args.work, args.appliances, params, args.folds)
    except (ValueError, OSError) as error:
        parser.exit(1, f"{error}\n")
    print(as_markdown(card))
    if args.install:
        install(args.work / "model", card)


if __name__ == "__main__":
    main()
