"""The nilmtk-mc command.

Importing NILMTK takes seconds, so this module stands outside the packages and imports them
only once there is work to do.
"""

import argparse
import atexit
import gc
import importlib
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NoReturn

INTERRUPTED = 130
FORMATS = {
    "csv": "your own meter export: timestamps, mains and perhaps appliances",
    "redd": "a folder of REDD's house_N folders",
    "ukdale": "a folder of UK-DALE's house_N folders and its metadata folder",
    "ampds2": "a folder of AMPds files such as Electricity_WHE.csv",
    "dataport": "a Dataport export, or a folder of them",
    "refit": "a REFIT file such as CLEAN_House2.csv, or a folder of them",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    _print_any_text()
    parser = build_parser()
    arguments = vars(parser.parse_args(argv))
    if (command := arguments.pop("command")) is None:
        parser.print_help()
        return 2
    _report_only_our_warnings()
    try:
        # A program that calls us with `argv` keeps its garbage collector as it is.
        with _uncollected() if argv is None else nullcontext():
            module = importlib.import_module(f"nilmtk_mc.commands.{command}")
        from nilmtk_crf.support.files import reserving

        with reserving():
            module.main(**arguments)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"nilmtk-mc: {_one_line(error)}", file=sys.stderr)
        return 1
    finally:
        _remove_nilmtk_scratch_file()
    return 0


def build_parser() -> Parser:
    parser = Parser(prog="nilmtk-mc", description="Energy disaggregation with CRFs and chains.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, under: argparse._SubParsersAction = commands) -> Parser:
        added = under.add_parser(name, help=summary, description=summary)
        added.add_argument("--overwrite", action="store_true", help="replace existing output")
        return added

    breakdown = command("breakdown", "tell where a home's electricity goes, from its meter alone")
    breakdown.add_argument("data", type=_path, help="the meter's CSV export, or a NILMTK file")
    breakdown.add_argument("-o", "--output", type=_path, help="folder (default: DATA-breakdown)")
    breakdown.add_argument("--price", help="of one kWh, such as 0.28, '$0.28' or 28p")
    breakdown.add_argument(
        "--appliances",
        nargs="+",
        metavar="NAME",
        help="what the home has, such as fridge dishwasher (default: all that the model knows)",
    )
    breakdown.add_argument(
        "--model",
        default="pretrained",
        metavar="FOLDER",
        help="a model of your own from `train` (default: the one that comes with nilmtk-mc)",
    )

    demo = command("demo", "compare five methods on a simulated house, and break its meter down")
    demo.add_argument("-o", "--output", type=_path, help="folder (default: a new nilmtk-mc-demo)")

    convert = commands.add_parser("convert", help="turn raw data into a NILMTK HDF5 file")
    formats = convert.add_subparsers(dest="format", metavar="FORMAT", required=True)
    for name, summary in FORMATS.items():
        converter = command(name, summary, formats)
        converter.add_argument("input", type=_path)
        converter.add_argument("output", type=_path, help="the HDF5 file to write")
        if name == "csv":
            converter.add_argument(
                "--mains-type",
                choices=["active", "apparent"],
                help="the kind of power that mains is (default: as the header says, else active)",
            )
            _add_csv_options(converter)
        if name == "dataport":
            converter.add_argument("--dataids", type=int, nargs="+", help="homes (default: all)")

    run = command("run", "run an experiment or a study, and write its tables and an HTML report")
    run.add_argument("experiment", type=_path, help="an experiment dict as YAML")
    run.add_argument("-o", "--output", type=_path, help="folder (default: EXPERIMENT-results)")
    run.add_argument("--jobs", type=int, help="models that a study trains at once (default: cores)")

    train = command("train", "fit a model on sub-metered data and save it")
    train.add_argument("data", type=_path, help="a CSV or NILMTK HDF5 file")
    train.add_argument("folder", type=_path, help="where to save the model")
    train.add_argument(
        "--model", default="crf", help="crf (default), mcnilm, dae, gru, seq2point or treecnn"
    )
    train.add_argument(
        "--start-from",
        metavar="FOLDER",
        help="tune this neural model, or 'pretrained', and keep its other appliances",
    )
    train.add_argument(
        "--set",
        dest="settings",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of the model, such as max_length=2; may be repeated",
    )
    train.add_argument(
        "--appliances", nargs="+", metavar="NAME", help="(default: all that any building has)"
    )
    train.add_argument(
        "--building", dest="buildings", type=int, nargs="+", metavar="N", help="one or several"
    )
    train.add_argument("--period", type=int, help="seconds (default: 60, or the data's if longer)")

    apply = command("disaggregate", "turn mains into appliance watts and kWh with a saved model")
    apply.add_argument("folder", type=_path, help="a saved model")
    apply.add_argument("data", type=_path, help="a CSV or NILMTK HDF5 file")
    apply.add_argument("output", type=_path, help="CSV file of watts; totals go to OUTPUT-kwh.csv")

    for one_home in (breakdown, apply):
        one_home.add_argument("--building", type=int, metavar="N", help="if the file has several")
    for reader in (breakdown, train, apply):
        reader.add_argument("--start", help="local time, such as 2024-01-31; included")
        reader.add_argument("--end", help="local time; excluded")
        _add_csv_options(reader)
    return parser


def _path(text: str) -> Path:
    # A shell leaves the ~ in --output=~/results alone.
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises on an unknown ~name)


def _add_csv_options(parser: Parser) -> None:
    add = parser.add_argument_group("what a CSV file may leave open").add_argument
    add("--timezone", metavar="ZONE", help="of local times, such as Europe/London")
    add(
        "--unit",
        action="append",
        metavar="[COLUMN=]UNIT",
        help="W (default), kW, Wh or kWh, for columns whose title names none or for one column; "
        "kWh-total and kWh-interval say which kind of energy; may be repeated",
    )
    columns: dict = {"action": "append", "metavar": "COLUMN"}
    add("--mains", **columns, help="the whole home's meter; repeat it to add legs or tariffs")
    add("--returned", **columns, help="what goes back to the grid, to be subtracted from mains")
    add(
        "--logged",
        choices=["on-change", "regularly"],
        help="whether a reading holds until the next one, or a long step is a gap",
    )
    add("--date-order", choices=["dmy", "mdy", "ymd"], help="of dates such as 01/02/2024")
    add("--decimal", metavar="MARK", help="the decimal mark, . or ,")
    add("--average-repeats", action="store_true", help="average readings that share a timestamp")


@contextmanager
def _uncollected() -> Iterator[None]:
    """Keep the objects made in this block from the garbage collector, now and at exit.

    Modules live as long as the process, and searching them takes a third of a short command.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _print_any_text() -> None:
    # A pipe on Windows is cp1252, which lacks the arrow of a chain and many appliances' names.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _report_only_our_warnings() -> None:
    warnings.simplefilter("ignore")
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: record.name.startswith(("nilmtk_mc", "nilmtk_crf")))
    # What the CSV reader leaves out is part of the summary that each command prints.
    handler.addFilter(lambda record: not record.name.startswith("nilmtk_mc.datasets.exports"))
    logging.basicConfig(format="warning: %(message)s", handlers=[handler])


def _one_line(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; use a shorter window or a longer sample period"
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).split())


def _remove_nilmtk_scratch_file() -> None:
    # Importing NILMTK creates one, and nothing else deletes it.
    if (cache := getattr(sys.modules.get("nilmtk"), "STATS_CACHE", None)) is not None:
        atexit.register(cache.close)


if __name__ == "__main__":
    sys.exit(main())
