"""An appliance's CRF as format version 1 saved it, brought up to date.

Version 1 knew its features by position, and had one stiffness for every model.
"""

from typing import Any

STIFFNESS = 3.5


def _sides(*names: str) -> list[str]:
    return [f"{name} {side}" for name in names for side in ("before", "after")]


OF_POWER = [
    "level mains",
    *(f"pulse under {span}" for span in (240, 600, 1800, 7200)),
    *_sides(*(f"difference lag {lag}" for lag in (1, 2, 4, 8, 16, 32, 64))),
    *_sides(
        *(
            f"range {kind} {span}"
            for span in (120, 600, 1800, 7200)
            for kind in ("over floor", "under peak")
        )
    ),
    "level over base",
    "level steady over base",
    *_sides("level steady over floor", "level lasting 1800", "level lasting 3600"),
    *_sides(*(f"difference steady {span}" for span in (300, 900, 1800))),
    "ripple now",
    *_sides("ripple small 600", "ripple small 2400"),
    *(
        f"step over {least} {what}"
        for least in (30, 300)
        for what in ("size", "age", "next size", "wait", "gap")
    ),
]
OF_OTHER_SIGNAL = [
    "level",
    "level over base",
    "level per watt",
    *_sides(*(f"difference lag {lag}" for lag in (1, 2, 4, 8))),
    *(
        name
        for span in (240, 600, 1800, 7200)
        for name in (
            f"pulse under {span}",
            f"pulse per watt {span}",
            *_sides(f"range over floor {span}"),
        )
    ),
]
OF_PROGRAMME = _sides(
    *(f"programme share {span}" for span in (900, 2700, 5400)),
    *(f"programme phase {delay}" for delay in (900, 1800, 2700, 3600)),
)


def current(tree: dict[str, Any], n_extra_signals: int) -> dict[str, Any]:
    if "features" in tree:
        return tree
    extra = [f"signal {n + 1} {name}" for n in range(n_extra_signals) for name in OF_OTHER_SIGNAL]
    return tree | {
        "features": [*OF_POWER, *extra, *OF_PROGRAMME],
        "typical_watts": (tree["typical_watts"], tree["typical_watts"]),
        "stiffness": STIFFNESS,
        "calibration": (1, 1),
    }
