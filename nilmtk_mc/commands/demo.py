"""nilmtk-mc demo"""

from itertools import count
from pathlib import Path

from nilmtk_crf.support.files import whole_file
from nilmtk_mc.commands import breakdown, run
from nilmtk_mc.datasets import simulate_house, write_dataset
from nilmtk_mc.output import SCORED
from nilmtk_mc.plots import prediction_figure
from nilmtk_mc.user_files.writing import check_output, write_csv

DAYS = 21
DATA, EXPERIMENT, PLOT = "house.h5", "simulated-house.yaml", "predictions.png"
METER, HOUSEHOLD = "meter.csv", "breakdown"
EXPERIMENT_TEXT = f"""\
sample_rate: 60
appliances: [fridge, dish washer, washing machine, kettle, microwave]
methods:
  CO: {{}}
  FHMM: {{}}
  CRF: {{}}
  MCNILM: {{max_length: 2}}
  MC-CO: {{model: mcnilm, sub_model: co}}
train:
  datasets:
    simulated:
      path: {DATA}
      buildings:
        1: {{start_time: 2024-01-01, end_time: 2024-01-15}}
test:
  datasets:
    simulated:
      path: {DATA}
      buildings:
        1: {{start_time: 2024-01-15, end_time: 2024-01-22}}
  metrics: [mae, f1, sae]
"""


def main(output: Path | None, overwrite: bool) -> None:
    output = output or _unused_folder()
    household = [f"{HOUSEHOLD}/{name}" for name in (breakdown.PAGE, *breakdown.TABLES)]
    for name in (DATA, EXPERIMENT, PLOT, METER, *SCORED, *household):
        check_output(output / name, overwrite)
    print(f"A simulated house: training on two weeks, testing on the third, in {output}\n")
    write_dataset(house := simulate_house(DAYS), output / DATA, overwrite=overwrite)
    with whole_file(output / EXPERIMENT) as scratch:
        scratch.write_text(EXPERIMENT_TEXT)

    finished = run.main(output / EXPERIMENT, output, overwrite)
    figure = prediction_figure(finished.gt_overall, finished.pred_overall, finished.appliances)
    figure.suptitle("A simulated house: measured (grey) and predicted power")
    with whole_file(output / PLOT) as scratch:
        figure.savefig(scratch, format="png", dpi=120)
    print(f"Wrote {output / PLOT}")
    print(f"To try other methods, edit {output / EXPERIMENT} and give it to nilmtk-mc run")

    print("\nThe same house from its meter alone, by the shipped model, which has never seen it\n")
    write_csv(house["mains"].astype(float).round(1).reset_index(), output / METER)
    breakdown.main(output / METER, output / HOUSEHOLD, overwrite, price="0.28")


def _unused_folder() -> Path:
    names = (Path("nilmtk-mc-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    return next(folder for folder in names if not folder.exists())
