"""Made-up readings, written in the layouts of the real downloads."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import tables
import yaml
from nilmtk import DataSet
from nilmtk.api import API

from nilmtk_crf.support.quiet import quiet
from nilmtk_mc.datasets import simulate_house

AUTUMN = {"US": "2011-11-05", "UK": "2013-10-26"}


def house(zone, period=60, seed=0, days=2):
    """A simulated house in whole watts, with a gap, across the night that the clocks go back."""
    frame = simulate_house(days, period, seed).round().astype(float)
    start = pd.Timestamp(AUTUMN["UK" if zone == "Europe/London" else "US"], tz=zone)
    frame.index = (frame.index - frame.index[0] + start).tz_convert(zone)
    return frame.drop(frame.index[len(frame) // 8 : len(frame) // 7])


def unix(frame):
    return frame.index.asi8 // 10**9


def write_channel(path, readings):
    path.parent.mkdir(parents=True, exist_ok=True)
    readings.set_axis(unix(readings)).to_csv(path, sep=" ", header=False, float_format="%.2f")


def write_redd(folder, frame):
    """House 2, of which only some channels were downloaded."""
    channels = {1: frame["mains"] - 20, 2: frame["mains"] * 0 + 20}
    channels |= {6: frame["microwave"], 9: frame["fridge"], 10: frame["dish washer"]}
    for channel, watts in channels.items():
        write_channel(folder / "house_2" / f"channel_{channel}.dat", watts)
    return folder


def write_ukdale(folder, frame, sound_card=True):
    def device(period, *kinds, volts=False):
        measurements = [{"physical_quantity": "power", "type": kind} for kind in kinds]
        measurements += [{"physical_quantity": "voltage"}] * volts
        return {"sample_period": period, "max_sample_period": 120, "measurements": measurements}

    def building(number):
        plug = {"device_model": "plug", "submeter_of": 5}
        return {
            "instance": number,
            "elec_meters": {
                1: {"device_model": "clamp", "site_meter": True, "disabled": True},
                **dict.fromkeys([2, 3, 4], plug),
                5: {"device_model": "sound card", "site_meter": True},
            },
            "appliances": [
                {"type": kind, "instance": 1, "meters": [meter]}
                for meter, kind in enumerate(["fridge", "dish washer", "kettle"], 2)
            ]
            + [{"type": "immersion heater", "instance": 1, "meters": [0]}],
        }

    files = {
        "dataset": {"name": "UK-DALE", "timezone": "Europe/London"},
        "meter_devices": {
            "clamp": device(6, "apparent"),
            "plug": device(6, "active"),
            "sound card": device(1, "active", "apparent", volts=True),
        },
        "building1": building(1),
        "building2": building(2),
    }
    (folder / "metadata").mkdir(parents=True)
    for name, content in files.items():
        (folder / "metadata" / f"{name}.yaml").write_text(yaml.safe_dump(content))
    home = folder / "house_2"
    for channel, name in enumerate(["mains", "fridge", "dish washer"], 1):
        write_channel(home / f"channel_{channel}.dat", frame[name])
    (home / "channel_2_button_press.dat").write_text("1382745600 1\n")
    if sound_card:
        mains = pd.DataFrame({"P": frame["mains"], "S": frame["mains"] + 30, "V": 241.5})
        mains.set_axis(unix(frame) + 0.3).to_csv(home / "mains.dat", sep=" ", header=False)
    return folder


def write_ampds(folder, frame, prefix="Electricity_", time="unix_ts"):
    folder.mkdir(parents=True, exist_ok=True)
    for code, name in {"WHE": "mains", "FGE": "fridge", "DWE": "dish washer"}.items():
        watts = frame[name].to_numpy()
        table = {time: unix(frame), "V": 240.5, "I": watts / 4, "f": 60, "DPF": 1, "APF": 0.5}
        table |= {"P": watts, "Pt": 7, "Q": watts + 3, "Qt": 8, "S": watts + 5, "St": 9}
        pd.DataFrame(table).to_csv(folder / f"{prefix}{code}.csv", index=False)
    (folder / "Electricity_P.csv").write_text("UNIX_TS,WHE,RSE\n1333263600,918,38\n")
    return folder


def write_refit(folder, frame, number=2):
    """In house 2, appliance 1 is a fridge freezer and 3 the dish washer."""
    folder.mkdir(parents=True, exist_ok=True)
    table = {"Time": frame.index.tz_convert(None), "Unix": unix(frame)}
    table |= {"Aggregate": frame["mains"].to_numpy()}
    table |= {f"Appliance{n}": n for n in range(1, 10)} | {"Issues": 0}
    table |= {"Appliance1": frame["fridge"].values, "Appliance3": frame["dish washer"].values}
    pd.DataFrame(table).to_csv(folder / f"CLEAN_House{number}.csv", index=False)
    return folder


def dataport_rows(dataid, frame, time="localminute", solar=False):
    kw = frame / 1000
    made = np.where(frame.index.hour // 6 == 2, 1.5, 0) if solar else np.nan
    return pd.DataFrame(
        {
            "dataid": dataid,
            time: frame.index.strftime("%Y-%m-%d %H:%M:%S%z").str[:-2],
            "air1": np.nan,
            "dishwasher1": kw["dish washer"].to_numpy(),
            "grid": (kw["mains"].to_numpy() - np.nan_to_num(made)).round(3),
            "refrigerator1": kw["fridge"].to_numpy(),
            "solar": made,
            "solar2": np.nan,
            "leg1v": 121.3,
        }
    )


def write_dataport(folder, frame):
    folder.mkdir(parents=True, exist_ok=True)
    rows = pd.concat([dataport_rows(2, frame, solar=True), dataport_rows(661, frame * 2)])
    rows.sample(frac=1, random_state=0).to_csv(folder / "1minute_data.csv", index=False)
    return folder


@contextmanager
def stock(path):
    """The file as NILMTK itself reads it."""
    with quiet():
        dataset = DataSet(str(path))
        try:
            yield dataset
        finally:
            dataset.store.close()


def stock_api(experiment):
    """NILMTK's own run of an experiment on one file, which it would leave open."""
    [source] = experiment["test"]["datasets"].values()
    with quiet():
        api = API(experiment)
        for left_open in list(tables.file._open_files.get_handlers_by_name(source["path"])):
            left_open.close()
    return api


def assert_holds(meter, watts, column=("power", "active")):
    stored = next(meter.load())[column]
    assert stored.index.equals(watts.index)
    np.testing.assert_allclose(stored, watts, atol=0.01)


def experiment(path, building, frame, methods, mains="active"):
    """Train on the first half of the frame's span, and test on the rest."""
    clock = frame.index.tz_localize(None)
    start, end = clock[0].floor("D"), clock[-1].ceil("D")
    middle = start + (end - start) / 2

    def datasets(first, last):
        window = {"start_time": str(first), "end_time": str(last)}
        return {"datasets": {"data": {"path": str(path), "buildings": {building: window}}}}

    return {
        "power": {"mains": [mains], "appliance": ["active"]},
        "sample_rate": 60,
        "appliances": ["fridge", "dish washer"],
        "methods": methods,
        "train": datasets(start, middle),
        "test": datasets(middle, end) | {"metrics": ["mae"]},
    }
