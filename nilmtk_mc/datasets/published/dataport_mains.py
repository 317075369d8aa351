"""A Dataport home's consumption, from what its grid, solar panels and battery supply."""

from collections.abc import Iterable, Mapping

import numpy as np

BATTERY = "battery1"
SUPPLIES = ("use", "grid", "gen", "solar", "solar2", BATTERY)


def consumption(
    supplies: Mapping[str, np.ndarray], circuits: Iterable[np.ndarray]
) -> tuple[np.ndarray | None, list[str]]:
    """Mains in watts and notes on it, from those of `SUPPLIES` that the home ever has.

    Where one of them is blank, mains is unknown.
    """
    use = supplies.get("use")  # which only old exports have
    if "grid" not in supplies or (use is not None and not np.isnan(use).any()):
        return use, ["Mains is use"] if use is not None else []

    panels = [name for name in ("solar", "solar2") if name in supplies]
    made = sum(supplies[name] for name in panels)
    if "gen" in supplies:  # the old name for all panels
        made = np.where(np.isnan(made), supplies["gen"], made) if panels else supplies["gen"]
    total = supplies["grid"] + made
    formula = " + ".join(["grid", *(panels or supplies.keys() & {"gen"})])
    if BATTERY in supplies:
        sign = _discharging_sign(total - sum(map(np.nan_to_num, circuits)), supplies[BATTERY])
        total = total + sign * supplies[BATTERY]
        formula += f" {'+' if sign > 0 else '-'} {BATTERY}"
    if use is not None:
        total, formula = np.where(np.isnan(use), total, use), f"use, or else {formula}"

    notes = [f"Mains is {formula}"]
    if lost := np.count_nonzero(np.isnan(total) & ~np.isnan(supplies["grid"])):
        notes.append(f"Rows without mains, since solar or the battery is blank: {lost:,}")
    return total, notes


def _discharging_sign(unmetered: np.ndarray, battery: np.ndarray) -> int:
    """An export does not say whether a battery counts up when it charges or when it discharges.

    The wrong sign puts the battery into mains twice, so that the power which no circuit explains
    jumps with it, or falls below zero. If that shows nothing, it counts as solar does.
    """

    def implausibility(sign: int) -> float:
        rest = unmetered.astype(np.float64) + sign * battery
        rest = rest[~np.isnan(rest)]
        return np.abs(np.diff(rest)).sum() - rest[rest < 0].sum()

    return min((1, -1), key=implausibility)
