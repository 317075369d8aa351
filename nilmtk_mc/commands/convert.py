"""nilmtk-mc convert"""

from pathlib import Path
from typing import Any

from nilmtk import TimeFrame

from nilmtk_crf.host.dataset import open_dataset
from nilmtk_mc import datasets
from nilmtk_mc.datasets import lookup


def main(format: str, input: Path, output: Path, **options: Any) -> None:
    getattr(datasets, f"convert_{format}")(input, output, **options)
    # What an experiment needs to know about the new file.
    with open_dataset(output) as dataset:
        print(f"Wrote {output} (time zone {dataset.metadata['timezone']})")
        for number, building in sorted(dataset.buildings.items()):
            summary = "no mains"
            if (mains := building.elec.mains()) is not None:
                span = lookup.readings_within(lookup.parts(mains)[0], TimeFrame(), "mains")
                summary = (
                    f"{span.start:%Y-%m-%d %H:%M} to {span.end:%Y-%m-%d %H:%M}, "
                    f"{' and '.join(sorted(lookup.power_types(mains)))} mains "
                    f"every {mains.sample_period()} s"
                )
            print(f"Building {lookup.building_title(dataset, number)}: {summary}")
            print(f"  {', '.join(lookup.appliance_names(building.elec)) or 'no appliances'}")
