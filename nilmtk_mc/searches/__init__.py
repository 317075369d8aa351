"""Ways to choose one chain per appliance. Each is a function of a `Judge`."""

from collections.abc import Callable
from dataclasses import dataclass

from nilmtk_mc.searches import exhaustive, gba, single
from nilmtk_mc.searches.judge import Chain, Judge

MAX_SUB_MODELS = 2_500
MAX_CHAINS = 20_000


@dataclass(frozen=True)
class Search:
    title: str  # as the paper's tables name it
    choose: Callable[[Judge, int, int], list[Chain]]  # (judge, appliances, max_length)
    size: Callable[[int, int], tuple[int, int]]  # at most (sub-models trained, chains scored)
    single_chain: bool = False

    def check_size(self, n_appliances: int, max_length: int) -> None:
        sub_models, chains = self.size(n_appliances, max_length)
        if sub_models > MAX_SUB_MODELS or chains > MAX_CHAINS:
            raise ValueError(
                f"{self.title} over {n_appliances} appliances would train up to {sub_models:,} "
                f"sub-models and score {chains:,} chains; the limits are {MAX_SUB_MODELS:,} and "
                f"{MAX_CHAINS:,}. Use search='gba_checked', a lower 'max_length', or fewer "
                "appliances."
            )


SEARCHES = {
    "gba_checked": Search("GBA-MC checked", gba.choose_checked, gba.size),
    "gba": Search("GBA-MC", gba.choose, gba.size),
    "exhaustive": Search("Opt-MC", exhaustive.choose, exhaustive.size),
    "single_exhaustive": Search("Opt-SC", single.choose_exhaustive, exhaustive.size, True),
    "single_greedy": Search("Gre-SC", single.choose_greedy, single.greedy_size, True),
}
