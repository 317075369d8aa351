import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilmtk_mc.datasets import convert_csv, raw_text, read_meter_csv, simulate_house
from tests.datasets import raw
from tests.datasets.raw import assert_holds, stock

ZONE = "Europe/London"
CLEAN = simulate_house(14, 1800)["2024-01-12":"2024-01-13"][["mains", "fridge"]].astype(float)
CLEAN = (CLEAN * 7).round(1)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("exports") / "meter.csv"

    def read(text, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_meter_csv(path, **options)

    return read


def assert_same(frame, expected):
    assert list(frame.columns) == list(expected.columns)
    assert frame.index.equals(expected.index)
    np.testing.assert_allclose(frame, expected, rtol=1e-6)


def local(frame=CLEAN, date_format="%Y-%m-%d %H:%M", **options):
    return frame.to_csv(date_format=date_format, **options)


def split_date_and_time():
    times = {"Date": CLEAN.index.strftime("%d.%m.%Y"), "Time": CLEAN.index.strftime("%H:%M")}
    return CLEAN.assign(**times)[[*times, *CLEAN]].to_csv(index=False)


SAVED = {
    "offsets": CLEAN.to_csv(),
    "other offset": CLEAN.tz_convert("Asia/Kolkata").to_csv(),
    "zulu": local(date_format="%Y-%m-%dT%H:%M:%S.000Z"),
    "day first": local(date_format="%d/%m/%Y %H:%M"),
    "month first": local(date_format="%m/%d/%y %I:%M %p"),
    "month name": local(date_format="%d-%b-%Y %H:%M"),
    "long date": local(date_format="%A, %B %d, %Y %H:%M"),
    "two columns": split_date_and_time(),
    "unix": CLEAN.set_axis(raw.unix(CLEAN)).to_csv(),
    "unix milliseconds": CLEAN.set_axis(raw.unix(CLEAN) * 1000).to_csv(),
    "spreadsheet days": CLEAN.set_axis((raw.unix(CLEAN) / 86400 + 25569).round(7)).to_csv(),
    "row numbers": local(CLEAN.reset_index()),
    "time last": local(CLEAN.reset_index()[["mains", "fridge", "timestamp"]], index=False),
    "semicolons": local(sep=";", decimal=","),
    "tabs": local(sep="\t"),
    "thousands": local(float_format="{:,.1f}".format),
    "windows": "\ufeff" + local(lineterminator="\r\n"),
    "title": "Meter 7,,\nExported,2024-02-01,\n,,\n" + local(),
    "dates above": "From,2024-01-12\nTo,2024-01-13\n" + local(),
    "serial number": local(
        CLEAN.set_index(CLEAN.assign(id=1200012345678)["id"], append=True).swaplevel()
    ),
    "empty rows": local().replace("\n", "\n\n,,\n"),
    "total": local() + "Total,99999,999\n",
    "remarks": local(CLEAN.assign(status="ok")),
    "joined exports": local(CLEAN[:60]) + local(CLEAN[40:]),
    "newest first": local(CLEAN[::-1]),
    "shuffled": local(CLEAN.sample(frac=1, random_state=0)),
    "kW in header": local((CLEAN / 1000).add_suffix(" (kW)")),
    "kW in names": local((CLEAN / 1000).add_suffix("_kw")),
    "kW in a row": local(CLEAN / 1000).replace("\n", "\n,kW,kW\n", 1),
    "milliwatts": local((CLEAN * 1000).add_suffix("_mw")),
    "not watts": local(CLEAN.assign(**{"fridge (A)": 0.5, "kWh today": 3, "meter id": 7})),
    "aggregate": local(CLEAN.rename(columns={"mains": "Aggregate [W]"})),
}


@pytest.mark.parametrize("form", SAVED)
def test_ordinary_files_give_the_clean_result(read, form, monkeypatch):
    monkeypatch.setattr(raw_text, "CELLS_AT_ONCE", 150)
    assert_same(read(SAVED[form], timezone=ZONE), CLEAN)


def rows(*lines, header="time,mains"):
    return "\n".join([header, *lines])


A, B = "2024-01-01 00:00", "2024-01-01 00:01"
OPEN_QUESTIONS = [
    (rows("01/02/2024 00:00,100", "01/02/2024 00:01,90"), "day first", {"date_order": "dmy"}),
    (rows("24-01-13 23:59,100", "24-01-14 00:00,90"), "year first", {"date_order": "ymd"}),
    (rows(f"{A},0.1", f"{B},0.09"), "looks like kW", {"unit": "kW"}),
    (rows(f"{A},0.1,5", f"{B},0.09,5", header="t,mains kW,tv"), "'tv' has no unit", {"unit": "W"}),
    (rows(f"{A};100.000", f"{B};90.000", header="t;mains"), "thousands", {"decimal": "."}),
    (
        rows(f"{A},100,1", f"{B},90,1", header="t,CT1,CT2"),
        "'CT1', 'CT2' is mains",
        {"mains": "ct1"},
    ),
    (
        rows(f"{A},60,40", f"{B},50,40", header="t,CT1,CT2"),
        "'CT1', 'CT2' is mains",
        {"mains": pd.Index(["CT1", "CT2"])},
    ),
    (rows(f"{A},99", f"{B},90", f"{A},101"), "lines 2 and 4", {"average_repeats": True}),
]


@pytest.mark.parametrize(("text", "message", "answer"), OPEN_QUESTIONS)
def test_an_ambiguous_file_asks_and_takes_the_answer(read, text, message, answer):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, **answer)["mains"].tolist() == pytest.approx([100, 90])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row with a timestamp"),
        (rows("00:00,100", "00:01,100"), "no row with a timestamp"),
        (f"{A},100\n{B},100", "no header"),
        (rows(f"{A},100"), "two mains readings"),
        (rows(f"{A},100", f"{B},about 90"), "line 3: 'about 90' in column 'mains'"),
        (rows(f"{A},100", f"{B},inf"), "line 3: 'inf'"),
        (rows(f"{A},100.5", f'{B},"90,5"'), "line 3: '90,5'"),
        (rows(f"{A},100", f"{B},90,5"), "line 3: '5' is beyond the last column"),
        (rows(f"{A},100,5,1,5", f"{B},90,5,1,5", header="t,mains,x"), "more cells"),
        (rows(f"{A},100", ",80", f"{B},90"), "line 3: '' is not a date"),
        (rows(f"{A},100", "2024-02-30 00:00,90"), "line 3: '2024-02-30' is not a date"),
        (rows(f"{A},100", "2024-01-01 25:00,90"), "line 3: '25:00' is not a time"),
        (rows(f"{A}Z,100", f"{B},90"), "line 3 has no UTC offset"),
        (rows(f"{A},60", f"{B},70", header="time,Current (A)"), "not mains power .* but current"),
        (rows(f"{A},240", f"{B},241", header="time,Mains (V)"), "not mains power .* but voltage"),
        (local(CLEAN[["mains"]].cumsum()), "only counts up"),
        (rows(f"1,90,{A}", f"2,900,{B}", header="house id,mains,time"), "both '1' and '2'"),
        (rows(f"{A},100,1,1", f"{B},90,1,1", header="t,mains,x,x"), "two columns are called 'x'"),
        (rows(f"{A},100", f"{B},90").encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_files_are_refused_with_the_cause(read, text, message):
    with pytest.raises(ValueError, match=f"meter.csv.*{message}"):
        read(text)


@given(
    zone=st.sampled_from([ZONE, "Europe/Dublin", "America/New_York", "Australia/Sydney"]),
    minutes=st.sampled_from([10, 30, 60]),
    newest_first=st.booleans(),
    seed=st.integers(0, 99),
)
def test_local_time_across_clock_changes(read, zone, minutes, newest_first, seed):
    year = pd.date_range("2023-01-01", "2024-01-01", freq=f"{minutes}min", tz=zone)
    changes = np.flatnonzero(np.diff(year.tz_localize(None).asi8 - year.asi8))
    index = year[np.concatenate([np.arange(at - 20, at + 20) for at in changes])]
    watts = np.random.default_rng(seed).choice([100.0, 200.0], len(index))
    frame = pd.DataFrame({"mains": watts}, index)
    assert_same(read(local(frame[::-1] if newest_first else frame), timezone=zone), frame)
    assert read(frame.to_csv()).index.tz_localize(None).equals(index.tz_localize(None))


def test_clock_changes_that_cannot_be_placed_are_refused(read):
    frame = raw.house(ZONE, period=600)
    with pytest.raises(ValueError, match="give --timezone"):
        read(local(frame))
    with pytest.raises(ValueError, match="happens twice in Europe/London"):
        read(local(frame.sample(frac=1, random_state=0)), timezone=ZONE)
    with pytest.raises(ValueError, match="2024-03-31 01:30:00 does not exist"):
        read(rows("2024-03-31 00:30,100", "2024-03-31 01:30,100"), timezone=ZONE)
    with pytest.raises(ValueError, match="like 'Europe/London'"):
        read(local(frame), timezone="Europe/Londn")


def test_a_mains_only_export_becomes_a_building(tmp_path):
    (tmp_path / "meter.csv").write_text(local(CLEAN[["mains"]].rename(columns={"mains": "P1"})))
    convert_csv(tmp_path / "meter.csv", tmp_path / "out.h5", timezone=ZONE, mains_type="apparent")
    with stock(tmp_path / "out.h5") as dataset:
        assert_holds(dataset.buildings[1].elec.mains(), CLEAN["mains"], ("power", "apparent"))


def test_units_say_what_a_column_measures(read):
    header = "time,Power (W),Power (VA),current_ma,voltage_v,fridge A"
    frame = read(rows(f"{A},100,120,500,240,6", f"{B},90,110,400,241,7", header=header))
    expected = {"mains": 90, "mains apparent": 110, "mains current": 0.4, "mains voltage": 241}
    assert frame.iloc[1].to_dict() == pytest.approx(expected | {"fridge A": 7})


def test_mains_in_volt_amperes_is_apparent_power(tmp_path):
    CLEAN.rename(columns={"mains": "Mains (VA)"}).to_csv(tmp_path / "meter.csv")
    convert_csv(tmp_path / "meter.csv", tmp_path / "out.h5", timezone=ZONE)
    with stock(tmp_path / "out.h5") as dataset:
        assert_holds(dataset.buildings[1].elec.mains(), CLEAN["mains"], ("power", "apparent"))


def test_times_that_the_header_calls_utc_are_not_local(read):
    frame = read(rows(f"{A},100", f"{B},90", header="Time (UTC),mains"), timezone="Europe/Paris")
    assert frame.index[0] == pd.Timestamp("2024-01-01 01:00", tz="Europe/Paris")


def test_a_cut_off_download_is_named(tmp_path):
    CLEAN.to_csv(whole := io.BytesIO(), compression="gzip")
    (tmp_path / "meter.csv.gz").write_bytes(whole.getvalue()[:-20])
    with pytest.raises(ValueError, match=r"meter\.csv\.gz.*ended before"):
        read_meter_csv(tmp_path / "meter.csv.gz")


def test_every_real_recording_converts(data_folder, tmp_path):
    signals = {"mains reactive": ("power", "reactive"), "mains current": ("current", "")}
    paths = list(data_folder.glob("*.csv.gz"))
    assert paths
    for path in paths:
        convert_csv(path, tmp_path / "out.h5", overwrite=True)
        table = pd.read_csv(path, index_col=0)
        with stock(tmp_path / "out.h5") as dataset:
            elec = dataset.buildings[1].elec
            for name in table:
                key = ("sockets", 2) if name == "sockets 2" else name
                meter = elec.mains() if name.startswith("mains") else elec[key]
                stored = next(meter.load())[signals.get(name, ("power", "active"))]
                np.testing.assert_allclose(stored, table[name], rtol=1e-6)
            assert list(stored.index[::997].astype(str)) == list(table.index[::997])
