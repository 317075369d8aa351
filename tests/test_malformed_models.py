"""A saved model with a right checksum and wrong contents is refused, and crashes nothing."""

import zipfile
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nilmtk_crf.boosted.forest import Forest
from nilmtk_crf.lattice import forward_backward, viterbi
from nilmtk_crf.support import saving
from nilmtk_mc import load_model
from nilmtk_mc.chaining.cache import Entry

SAVED = Path(__file__).parent / "saved" / "version-1"
MAINS = pd.read_csv(SAVED / "simulated-mains.csv", index_col=0, parse_dates=True)
TREES = ("model", 0, "score_trees")
FRIDGE_ALONE, KETTLE_ALONE = (("model", "models", ((), target)) for target in (0, 1))


def changed(folder, kind, place, change):
    holder = {"tree": saving.read_model(SAVED / kind)}
    *above, key = ("tree", *place)
    parent = reduce(getitem, above, holder)
    parent[key] = change(parent[key])
    saving.write_model(folder, holder["tree"])
    return folder


@pytest.mark.parametrize(
    ("kind", "place", "change"),
    [
        ("crf", (), lambda tree: [tree]),
        ("crf", ("params",), lambda _: None),
        ("crf", ("appliances",), lambda _: []),
        ("crf", ("sample_period",), lambda _: -60.0),
        ("crf", ("model",), lambda _: 7),
        ("crf", TREES, lambda trees: {"leaves": trees["leaves"]}),
        ("crf", (*TREES, "features"), lambda features: features - 10**9),
        ("crf", (*TREES, "features"), lambda features: features[:1]),
        ("crf", (*TREES, "leaves"), lambda leaves: leaves + 10**6),
        ("crf", (*TREES, "thresholds"), lambda thresholds: thresholds.astype(">f4")),
        ("crf", (*TREES, "values"), lambda values: values[:, :1]),
        ("crf", (*TREES, "values"), lambda values: values * np.nan),
        ("crf", (*TREES, "n_outputs"), lambda _: 0),
        ("paper", ("model", "weights"), lambda weights: weights[-5:]),
        ("paper", ("model", "sequence_length"), lambda _: -1),
        ("paper", ("model", "steps_per_unit"), lambda steps: steps * 2),
        ("paper", ("model", "labels", "table"), lambda table: table + 9),
        ("paper", ("model", "vocabulary", "templates"), lambda templates: templates * 9),
        ("paper", ("model", "vocabulary", "keys", (0, (0,))), lambda _: np.arange(10**5)),
        ("paper", ("appliances",), lambda names: [*names, "one more"]),
        ("mc-co", (*FRIDGE_ALONE, "fridge"), lambda states: states[None]),
        ("mc-fhmm", (*KETTLE_ALONE, "kettle", "moves"), lambda moves: moves * 2),
        ("mc-hart85", (*FRIDGE_ALONE, "match"), lambda _: 99),
        ("mc-crf", ("model", "models"), lambda models: dict.fromkeys(models, "")),
    ],
)
def test_a_malformed_model_is_refused_by_name(tmp_path, kind, place, change):
    with pytest.raises(ValueError, match=str(tmp_path / saving.MODEL_FILE)):
        load_model(changed(tmp_path, kind, place, change))


def test_a_tree_that_reads_beyond_the_features_is_refused(tmp_path):
    changed(tmp_path, "crf", (*TREES, "features"), lambda features: features + 10**9)
    with pytest.raises(ValueError, match="a tree reads feature"):
        load_model(tmp_path).disaggregate_chunk([MAINS])


@pytest.mark.parametrize("decode", [viterbi, forward_backward])
@pytest.mark.parametrize("shape", [(9, 2, 2), (3, 3, 3), (3, 3), (9, 3, 4)])
def test_transitions_that_do_not_fit_never_reach_a_kernel(decode, shape):
    with pytest.raises(ValueError, match="do not fit 3 states"):
        decode(np.zeros((9, 3)), np.zeros(shape), np.array([9]), np.arange(9, dtype=np.uint8))


def test_a_member_that_unpacks_to_more_than_the_file_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / saving.MODEL_FILE, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("tree.json", b" " * 10**6)
    with pytest.raises(ValueError, match="compressed"):
        load_model(tmp_path)


def test_a_malformed_cache_entry_counts_as_missing(tmp_path):
    trees = reduce(getitem, TREES, saving.read_model(SAVED / "crf"))
    entry = Entry(tmp_path / "entry.zip")
    for stored, usable in [(trees, True), (trees | {"values": trees["values"][:1]}, False)]:
        entry.write(stored)
        assert entry.load(lambda tree: Forest(**tree)) is usable
