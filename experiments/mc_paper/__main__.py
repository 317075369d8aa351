"""Figure 2 and Tables 2 to 4 of Ma et al. (2021).

python -m experiments.mc_paper table3 --ukdale ukdale.h5
python -m experiments.mc_paper table4 --task DATA/tasks.toml ukdale1 --sub-models co fhmm
"""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd
import yaml

from experiments.mc_paper import generality, protocols, searches
from experiments.mc_paper.reasons import reasons, summary
from experiments.mc_paper.study import Study, for_each
from experiments.tasks import read_tasks
from nilmtk_mc.experiment.tables import as_text


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.mc_paper", description=__doc__)
    outputs = ["figure2", "table2", "table3", "table4", "reasons"]
    parser.add_argument("what", nargs="+", choices=outputs)
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--ukdale", type=Path, metavar="FILE.h5")
    data.add_argument("--dataport", type=Path, metavar="FILE.h5")
    data.add_argument("--task", nargs=2, metavar=("TASKS.toml", "NAME"))
    parser.add_argument("--period", type=int, default=6, help="seconds, for UK-DALE (default: 6)")
    parser.add_argument("--sub-models", nargs="+", help="default: the paper's")
    parser.add_argument("--params", type=yaml.safe_load, default={}, help="for the networks")
    settings = list(generality.SETTINGS)
    parser.add_argument("--settings", nargs="+", choices=settings, default=settings)
    parser.add_argument("--seeds", type=int, default=1, help="how many times to train it all")
    parser.add_argument(
        "--search-every", type=int, default=1, metavar="N", help="search on every Nth day only"
    )
    parser.add_argument("--cache", type=Path, help="a folder to resume from")
    parser.add_argument("--output", type=Path, default=Path("results"), help="for the figure")
    args = parser.parse_args(arguments)
    if args.seeds < 1:
        parser.error("--seeds must be at least 1")
    try:
        run(args)
    except (OSError, ValueError) as error:
        parser.error(str(error))


def run(args: argparse.Namespace) -> None:
    if args.ukdale:
        protocol = protocols.of_ukdale(args.ukdale, args.period)
    elif args.dataport:
        protocol = protocols.of_dataport(args.dataport)
    else:
        protocol = protocols.of_task(read_tasks(Path(args.task[0]), [args.task[1]])[0])
    protocol = replace(protocol, search_every=max(args.search_every, 1))

    if set(args.what) != {"table4"}:
        for sub_model in args.sub_models or [protocol.sub_model]:
            compare_searches(args, protocol, sub_model)
    if "table4" in args.what:
        sub_models = args.sub_models or generality.SUB_MODELS
        table, statement = generality.table4(
            protocol, sub_models, args.settings, args.params, args.seeds, args.cache
        )
        print(f"{as_text(table)}\n{statement}\n", flush=True)


def compare_searches(
    args: argparse.Namespace, protocol: protocols.Protocol, sub_model: str
) -> None:
    seeds = range(args.seeds)
    studies = [Study(protocol, sub_model, args.params, seed, args.cache) for seed in seeds]
    title = f"{protocol.name}, {sub_model}"
    if "table3" in args.what:
        print(as_text(searches.table3(studies, f"table3: {title}")), "\n", flush=True)
    if "figure2" in args.what:
        name = f"figure2-{sub_model}.png" if len(args.sub_models or []) > 1 else "figure2.png"
        print(as_text(searches.figure2(studies, title, args.output / name)), "\n", flush=True)
    if "table2" in args.what:
        show(f"table2: {title}", searches.table2(studies))
    if "reasons" in args.what:
        by_seed = for_each(studies, reasons)
        for half, table in pd.concat(by_seed, keys=seeds).groupby(level="half"):
            show(f"reasons, {half} set: {title}", table.droplevel("half").map(lambda own: own[0]))
        print(as_text(summary(by_seed, f"reasons: {title}")), "\n", flush=True)


def show(title: str, table: pd.DataFrame) -> None:
    print(f"{title}\n{table.round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
