"""One table or figure of the paper, from a NILMTK file of REDD or AMPds2."""

import argparse
from pathlib import Path

from experiments.crf_paper import ampds, redd
from experiments.crf_paper.job import Job
from experiments.crf_paper.validation import METHODS

RESULTS = {
    make.__name__: make
    for make in [
        *(ampds.table2, ampds.table3, redd.table4, ampds.figure3, redd.figure4),
        *(redd.figure7, redd.figure8, redd.figure9, ampds.figure10),
    ]
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m experiments.crf_paper",
        description=__doc__,
        epilog="\n".join(f"{name:9} {make.__doc__}" for name, make in RESULTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("result", choices=RESULTS)
    parser.add_argument("file", type=Path, help="a NILMTK HDF5 file")
    parser.add_argument("--building", type=int, help="default: the only one, or REDD's house 2")
    parser.add_argument("--out", type=Path, default=Path("results"), help="for figures and folds")
    parser.add_argument("--methods", nargs="+", choices=METHODS, help="run only these")
    parser.add_argument(
        "--signal", choices=["current", "reactive"], default="current", help="for figure10"
    )
    sizes = [len(loads) for loads in redd.LOAD_SETS.values()]
    parser.add_argument(
        "--loads", nargs="+", type=int, choices=sizes, default=sizes, help="only these load sets"
    )
    parser.add_argument(
        "--summed-mains", action="store_true", help="in REDD, take the loads' sum as mains"
    )
    parser.add_argument("--title", help="written above the figure")
    args = parser.parse_args(argv)
    if not args.file.is_file():
        parser.error(f"there is no file {args.file}")

    cache = args.out / "crf-paper-folds"
    job = Job(
        args.file, args.building, cache, args.methods, args.signal, args.loads, args.summed_mains
    )
    try:
        result = RESULTS[args.result](job)
    except ValueError as error:
        parser.error(str(error))
    for title, table in result.tables.items():
        print(f"{title}\n\n{table.to_markdown(floatfmt='.2f')}\n")
    if result.figure:
        path = args.out / f"crf-{args.result}.png"
        args.out.mkdir(parents=True, exist_ok=True)
        result.figure.suptitle(args.title or f"{RESULTS[args.result].__doc__} ({args.file.name})")
        result.figure.savefig(path, dpi=90)
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
