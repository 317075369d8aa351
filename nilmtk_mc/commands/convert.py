"""nilmtk-mc convert"""

from pathlib import Path
from typing import Any

from nilmtk_crf.host.dataset import open_dataset
from nilmtk_mc import datasets
from nilmtk_mc.datasets.summary import describe_building


def main(format: str, input: Path, output: Path, **options: Any) -> None:
    getattr(datasets, f"convert_{format}")(input, output, **options)
    # What an experiment needs to know about the new file.
    with open_dataset(output) as dataset:
        print(f"Wrote {output} (time zone {dataset.metadata['timezone']})")
        for number in sorted(dataset.buildings):
            print(describe_building(dataset, number))
