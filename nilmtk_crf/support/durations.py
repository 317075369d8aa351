"""Lengths of time, for messages."""


def in_hours(seconds: float) -> str:
    """Such as "45 s", "1 h" or "2.5 days"."""
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= (2 * length if unit == "days" else length):
            return f"{round(seconds / length, 1):g} {unit}"
    return f"{seconds:g} s"
