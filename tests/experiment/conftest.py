import pytest

from nilmtk_mc.datasets import simulate_house, write_dataset

APPLIANCES = ["fridge", "kettle", "microwave"]


def stage(path, *numbers, start=None, end=None):
    window = {"start_time": start, "end_time": end}
    return {"datasets": {"sim": {"path": str(path), "buildings": dict.fromkeys(numbers, window)}}}


@pytest.fixture(scope="package")
def street(tmp_path_factory):
    """Four homes: 1 has no kettle, 2 no fridge and a microwave for half the time."""
    homes = [simulate_house(3, 120, seed)[["mains", *APPLIANCES]].dropna() for seed in range(4)]
    homes[0] = homes[0].drop(columns="kettle")
    homes[1] = homes[1].drop(columns="fridge").assign(microwave=homes[1]["microwave"][:1000])
    path = tmp_path_factory.mktemp("street") / "street.h5"
    write_dataset(homes, path)
    return path, dict(enumerate(homes, 1))


@pytest.fixture
def experiment(street):
    path, _ = street
    return {
        "sample_rate": 120,
        "appliances": APPLIANCES,
        "train": stage(path, 1, 2),
        "test": stage(path, 3),
    }
