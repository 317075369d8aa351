"""Linear-chain conditional random fields for energy disaggregation in NILMTK."""

from nilmtk_crf import host  # first, since it says what to do when NILMTK is missing
from nilmtk_crf.disaggregator import LinearChainCRFDisaggregator
from nilmtk_crf.host import repairs
from nilmtk_crf.host.metrics import register_f1, register_state_accuracy, total_accuracy

__all__ = [
    "LinearChainCRFDisaggregator",
    "register_f1",
    "register_state_accuracy",
    "total_accuracy",
]

host.metrics.register_defaults()
repairs.apply()
