from typing import NamedTuple

import pytest

import nilmtk_mc_cli
from nilmtk_mc.datasets import simulate_house, write_dataset

ODD_NAMES = {"kettle": "../x", "microwave": "<b>", "washing machine": "=1+1", "dish washer": "$a^$"}


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def cli(*arguments):
        try:
            status = nilmtk_mc_cli.main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return cli


@pytest.fixture
def refused(cli):
    """Runs a command that must fail with one line, and returns the line."""

    def refused(*arguments):
        status, _, err = cli(*arguments)
        assert status != 0
        assert err.count("\n") == 1, err
        return err

    return refused


@pytest.fixture(scope="package")
def house():
    return simulate_house(4)


@pytest.fixture(scope="package")
def homes(tmp_path_factory, house):
    """A file of two homes, and a third with awkward names and a freezer beside its fridge."""
    path = tmp_path_factory.mktemp("data") / "homes.h5"
    awkward = house.rename(columns=ODD_NAMES).assign(freezer=7.0, fridge_2=house["fridge"] / 2)
    write_dataset([house, simulate_house(4, seed=1), awkward], path)
    return path
