"""Small simulated homes, in the shapes that NILMTK's API hands over."""

from functools import cache

import numpy as np
import pandas as pd
from nilmtk.disaggregate import Disaggregator

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.recording import Recording
from nilmtk_mc import DAE, GRU, MCNILM, Seq2Point, TreeCNN

ACTIVE = ("power", "active")
LOADS = {"cooler": (120, 30, 40), "heater": (2000, 8, 70), "pump": (600, 15, 110)}


@cache
def _home(rows, seed, period):
    rng = np.random.default_rng(seed)
    index = pd.date_range("2024-03-30", periods=rows, freq=f"{period}s", tz="Europe/London")
    table = pd.DataFrame(index=index)
    for name, (watts, on, off) in LOADS.items():
        spans = np.column_stack([rng.poisson(off, rows), rng.poisson(on, rows)]).ravel()
        table[name] = np.repeat(np.tile([0.0, watts], rows), spans)[:rows]
    table["mains"] = table.sum(axis=1) + 80 + rng.normal(0, 2, rows).round()
    return table.astype(np.float32)


def home(rows=600, seed=0, period=60):
    """Three on/off loads over a steady base."""
    return _home(rows, seed, period).copy()


def frame(series, label=ACTIVE):
    return pd.DataFrame({label: series})


def mains(*tables):
    return [frame(table["mains"]) for table in tables]


def meters(*tables, names=("cooler", "heater")):
    return [(name, [frame(table[name]) for table in tables]) for name in names]


def fitted(model, *tables, names=("cooler", "heater")):
    tables = tables or [home()]
    model.partial_fit(mains(*tables), meters(*tables, names=names))
    return model


def predict(model, table):
    return model.disaggregate_chunk(mains(table))[0]


def recording(watts, lengths=None, period=60.0, buildings=None, start=0):
    lengths = np.array([len(watts)] if lengths is None else lengths)
    start_times = pd.Timestamp(start).value + (np.cumsum(lengths + 100) - lengths - 100) * int(
        period * 1e9
    )
    buildings = np.zeros(len(lengths), int) if buildings is None else np.array(buildings)
    signals = np.asarray(watts, np.float32).reshape(len(watts), -1)
    return Recording(signals, lengths, start_times, buildings, period)


class Share(Disaggregator):
    """Someone else's model: a fixed share of mains. It prints, and draws global random numbers."""

    def __init__(self, params):
        self.MODEL_NAME = "Share"
        self.shares = {}
        self.scale = params.get("scale", 1)

    def partial_fit(self, train_main, train_appliances):
        print("training")
        total = sum(part.to_numpy().sum() for part in train_main) + 1
        for name, parts in train_appliances:
            own = sum(part.to_numpy().sum() for part in parts)
            self.shares[name] = float(self.scale * own / total * np.random.uniform(0.99, 1))

    def disaggregate_chunk(self, test_mains):
        return [
            pd.DataFrame({name: share * part[ACTIVE] for name, share in self.shares.items()})
            for part in test_mains
        ]


class SavableShare(Share):
    def save_model(self, folder_name):
        pd.Series(self.shares).to_json(f"{folder_name}/shares.json", double_precision=15)

    def load_model(self, folder_name):
        self.shares = pd.read_json(f"{folder_name}/shares.json", typ="series").to_dict()


TINY = {"n_epochs": 1, "batch_size": 128}
NETWORKS = {
    "dae": (DAE, TINY | {"sequence_length": 8}),
    "gru": (GRU, TINY | {"sequence_length": 3}),
    "seq2point": (Seq2Point, TINY | {"sequence_length": 30}),
    "treecnn": (TreeCNN, {"n_epochs": 1}),
}
# Both classes, every sub-model and every network: (class, params).
NEURAL = {"preset": "neural", "n_steps": 4, "n_stages": 3, "synthetic_homes": 2}
MODELS = {
    "crf": (LinearChainCRFDisaggregator, {}),
    "paper": (LinearChainCRFDisaggregator, {"preset": "paper", "max_iterations": 20}),
    "neural": (LinearChainCRFDisaggregator, NEURAL),
    "mc-neural": (MCNILM, {"sub_model_params": NEURAL, "max_length": 1}),
    **{f"mc-{name}": (MCNILM, {"sub_model": name}) for name in ("crf", "co", "fhmm", "hart85")},
    "mc-paper": (MCNILM, {"sub_model_params": {"preset": "paper", "max_iterations": 20}}),
    "mc-foreign": (MCNILM, {"sub_model": SavableShare}),
    **{
        f"mc-{name}": (MCNILM, {"sub_model": name, "sub_model_params": params})
        for name, (_, params) in NETWORKS.items()
    },
    "dae": NETWORKS["dae"],
}


def is_network(kind):
    return kind.removeprefix("mc-") in (*NETWORKS, "neural")


def make(kind, **params):
    cls, own = MODELS[kind]
    return cls(own | params)
