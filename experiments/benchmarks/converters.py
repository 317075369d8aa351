"""Our REDD and Dataport converters against NILMTK's, on simulated rows in the real layouts.

python -m experiments.benchmarks.converters
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from nilmtk.dataset_converters import convert_redd as nilmtk_redd
from nilmtk.dataset_converters.dataport import csv_converter as nilmtk_dataport

from experiments.measuring import in_new_process, measured
from nilmtk_crf.support.quiet import quiet
from nilmtk_mc import datasets
from nilmtk_mc.datasets.published.descriptions import Descriptions

METERED = ["grid", "refrigerator1", "dishwasher1", "clotheswasher1", "kitchenapp1", "microwave1"]


def write_redd(folder: Path, houses: int, days: int) -> int:
    """Every channel of the first houses; returns the number of rows."""
    rows = 0
    for house in range(1, houses + 1):
        (home := folder / f"house_{house}").mkdir(parents=True)
        mains, circuits = (datasets.simulate_house(days, period, house) for period in (1, 3))
        texts = [
            watts.astype(float)
            .round(2)
            .set_axis(watts.index.asi8 // 10**9)
            .to_csv(sep=" ", header=False)
            for watts in (mains["mains"] / 2, circuits["fridge"], circuits["dish washer"])
        ]
        for meter in Descriptions.from_nilmtk("redd").building(house)["elec_meters"]:
            text = texts[0 if meter <= 2 else 1 + meter % 2]
            (home / f"channel_{meter}.dat").write_text(text, newline="")
            rows += text.count("\n")
    return rows


def write_dataport(folder: Path, homes: int, days: int) -> int:
    folder.mkdir()
    columns = ["dataid", "localminute", *nilmtk_dataport.COL_MAPPING, "leg1v", "leg2v"]
    rows = 0
    for dataid in range(1, homes + 1):
        kw = (datasets.simulate_house(days, 60, dataid).astype(float) / 1000).round(3)
        times = kw.index.tz_convert("US/Central").astype(str).str[:-3]
        table = kw.set_axis(METERED, axis=1).assign(dataid=dataid, localminute=times, leg1v=121.3)
        table = table.reindex(columns=columns)
        table.to_csv(folder / "export.csv", mode="a", header=not rows, index=False)
        rows += len(table)
    # NILMTK takes only homes with 1-second data, and skips the row below the header.
    about = dict.fromkeys(nilmtk_dataport.METADATA_COLS, "x") | {"dataid": range(homes + 1)}
    about |= {"grid": "yes", "egauge_1s_data_availability": "100%"}
    pd.DataFrame(about).to_csv(folder / "metadata.csv", index=False)
    return rows


def stock_redd(folder: Path, output: Path) -> None:
    nilmtk_redd(str(folder), str(output))


def stock_dataport(folder: Path, output: Path) -> None:
    tempfile.tempdir = str(output.parent)  # it leaves a folder behind
    export, metadata = str(folder / "export.csv"), str(folder / "metadata.csv")
    # It crashes if a home spans two chunks.
    nilmtk_dataport.convert_dataport([export], metadata, str(output), chunksize=10**8)


def measure(convert: Callable[[Path, Path], None], folder: Path, output: Path) -> dict[str, float]:
    with measured() as row, quiet():
        convert(folder, output)
    return row | {"file MiB": output.stat().st_size / 2**20}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--redd-days", type=int, default=14)
    parser.add_argument("--dataport-days", type=int, default=14)
    options = parser.parse_args()
    redd = ("REDD", write_redd, options.redd_days, datasets.convert_redd)
    dataport = ("Dataport", write_dataport, options.dataport_days, datasets.convert_dataport)
    # The runs without NILMTK show how our memory depends on the number of homes.
    cases: list[tuple] = [(*redd, 1, None), (*redd, 6, stock_redd)]
    cases += [(*dataport, 10, stock_dataport), (*dataport, 50, None)]

    results = []
    for name, write, days, ours, homes, theirs in cases:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "raw"
            case = {
                "data": name,
                "homes": homes,
                "rows": in_new_process(write, folder, homes, days),
            }
            for who, convert in [("NILMTK", theirs), ("nilmtk-mc", ours)]:
                if convert is not None:
                    row = in_new_process(measure, convert, folder, Path(scratch) / f"{who}.h5")
                    results.append(case | {"converter": who} | row)
    print(pd.DataFrame(results).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
