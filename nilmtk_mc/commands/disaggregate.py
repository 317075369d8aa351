"""nilmtk-mc disaggregate"""

from pathlib import Path
from typing import Any

import pandas as pd

import nilmtk_mc
from nilmtk_crf.host.frames import align, bridge, power_label
from nilmtk_crf.support.durations import in_hours
from nilmtk_crf.support.saving import MODEL_FILE
from nilmtk_mc.datasets.homes import Request, read_homes
from nilmtk_mc.datasets.names import label
from nilmtk_mc.user_files.writing import check_output, write_csv


def main(
    folder: Path,
    data: Path,
    output: Path,
    building: int | None,
    start: str | None,
    end: str | None,
    overwrite: bool,
    **csv_options: Any,
) -> None:
    if output.suffix.lower() != ".csv":
        raise ValueError(f"the output is a CSV file, so its name must end in .csv, unlike {output}")
    totals = output.with_name(f"{output.stem}-kwh.csv")
    for path in (output, totals):
        check_output(path, overwrite, [data, folder / MODEL_FILE])
    model = nilmtk_mc.load_model(folder)
    request = Request((), start, end, model.sample_period_)
    [home] = read_homes(data, None if building is None else [building], request, csv_options)
    print(home.summary, end="\n\n", flush=True)

    mains = home.mains[power_label(home.mains, "the mains")].rename("mains")
    [watts] = model.disaggregate_chunk([home.mains])
    watts = pd.concat([mains, watts.set_axis(map(label, watts.columns), axis=1)], axis=1)
    write_csv(watts.astype(float).round(1).reset_index(names="timestamp"), output)

    energy = model.energy([home.mains])
    names = [*map(label, energy.index), "mains"]
    # The model bridges short dropouts, so the total beside its own must too.
    bridged = bridge(align([mains], 0), 1, model.sample_period_).values
    kwh = [*energy, bridged.sum(dtype=float) * model.sample_period_ / 3.6e6]
    table = pd.DataFrame({"appliance": names, "kWh": kwh}).round(3)
    write_csv(table, totals)
    print(table.set_index("appliance").rename_axis(None).to_string())
    if added := len(bridged) - len(mains):
        print(f"These include {in_hours(added * model.sample_period_)} of short dropouts, bridged.")
    print(f"\nWrote {output} and {totals}")
