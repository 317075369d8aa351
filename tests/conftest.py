import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("NILM_DATA"):
        pytest.skip("real recordings: set NILM_DATA to the folder that holds tasks.toml")
    return Path(os.environ["NILM_DATA"])
