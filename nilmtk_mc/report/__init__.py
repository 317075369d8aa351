"""Reports, each one HTML file that works offline.

`page` and `viewer` know nothing of experiments. `study` fills them with a run's results.
"""

from nilmtk_mc.report.study import write_report

__all__ = ["write_report"]
