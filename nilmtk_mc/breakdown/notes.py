"""Why an appliance has no figure, and what else bears on a breakdown, in sentences."""

from collections.abc import Iterator

from nilmtk_mc.breakdown.findings import Verdict
from nilmtk_mc.breakdown.parts import LEAST_SECONDS, RETURNED, Breakdown
from nilmtk_mc.breakdown.words import amount, every, length

NOTABLE_SHARE = 0.01  # of the time
REASONS = {
    Verdict.NOT_SURE: "Some readings look like it, but too few of them clearly do.",
    Verdict.NOT_FOUND: "Nothing looks like it. It was not used, or it is an unusual one.",
    Verdict.NOT_LOOKED_FOR: "The model does not know this kind of appliance.",
}


def why_no_appliances(breakdown: Breakdown) -> str:
    """Empty if appliances were looked for."""
    meter = breakdown.meter
    needed = (
        f"To tell appliances apart, it takes a reading at least {every(breakdown.model_period)}"
    )
    if breakdown.searched_seconds:
        return ""
    if meter.period > breakdown.model_period:
        return (
            f"This file has a reading {every(meter.period)}. {needed}. A plug-in reader for your "
            "meter, or a clamp on its cable, can record that."
        )
    if meter.seconds < LEAST_SECONDS:
        return (
            f"This file has only {length(meter.seconds)} of readings. To tell appliances apart, it "
            f"takes at least {length(LEAST_SECONDS)}, and a few weeks are better."
        )
    return f"The readings in this file change only at longer intervals. {needed}."


def cautions(breakdown: Breakdown) -> Iterator[str]:
    meter = breakdown.meter
    if meter.missing_seconds > NOTABLE_SHARE * meter.seconds:
        yield f"Readings are missing for {length(meter.missing_seconds)}, which no figure counts."
    if 0 < breakdown.searched_seconds < meter.seconds:
        yield (
            f"For {length(meter.seconds - breakdown.searched_seconds)}, the readings are too far "
            "apart to show appliances. Their use in that time is in “everything else”."
        )
    if meter.generates:
        yield (
            f"Your home also sent {amount(breakdown.kwh[RETURNED].sum())} kWh to the grid, as "
            "homes with solar panels do. The parts include what your panels fed, so they add up "
            "to more than you bought. The meter cannot see all of that, so “everything else” is "
            "too low."
            + " Appliances are harder to see in sunny hours."
            * bool(breakdown.searched_seconds)
        )
    if meter.is_apparent:
        yield "This meter reads apparent power, which is somewhat more than what you pay for."
