"""Writes parameters.md from the classes that declare the parameters."""

from pathlib import Path

from nilmtk_crf.common_params import CommonParams
from nilmtk_crf.disaggregator import PRESET_GROUPS, CRFParams
from nilmtk_mc import MCNILM
from nilmtk_mc.networks import disaggregators as networks
from nilmtk_mc.submodels.selection import BUILT_IN

INTRODUCTION = """\
<!-- Written by make_parameters.py. Edit the descriptions in the code, and run it. -->
# Parameters

Every model takes one dict, and `help()` on its class gives these same descriptions. An unknown \
key or a bad value raises `ValueError` at construction and names the nearest valid one. \
`mains_mean`, `mains_std` and `device`, which NILMbench hands to every model, are accepted and \
ignored."""
LOADING = """\
A loaded model takes its parameters from the file. The exceptions are `n_jobs`, `verbose`, the \
paths, `chunk_wise_training`, `signal_source` and `cache_dir`, and `estimate` and `adapt` if you \
give them. See also [extra signals](extra-signals.md)."""
SUB_MODELS = """\
`"crf"` and the networks take their own parameters here, except for those of all models, which go \
to `MCNILM` itself. `"co"` has none. The sub-models also take these:"""


def table(*groups):
    rows = ["| Parameter | Default | Meaning |", "|---|---|---|"]
    for group in groups:
        for name, field in group.model_fields.items():
            default = repr(field.default).replace("'", '"')
            rows.append(f"| `{name}` | `{default}` | {' '.join(field.description.split())} |")
    return "\n".join(rows)


def page():
    parts = [INTRODUCTION, "## All models", table(CommonParams), LOADING]
    parts += ["## LinearChainCRFDisaggregator", "See [the CRF](crf.md).", table(CRFParams)]
    for title, group in PRESET_GROUPS.items():
        parts += [f"### {title.capitalize()}", table(group)]
    parts += ["## MCNILM", "See [MC-NILM](mc-nilm.md).", table(*MCNILM.PARAMS)]
    parts += ["### In `sub_model_params`", SUB_MODELS]
    takers = {}
    for name, (adapter, _) in BUILT_IN.items():
        if adapter.PARAMS.model_fields:
            takers.setdefault(adapter.PARAMS, []).append(f'`"{name}"`')
    for group, names in takers.items():
        parts += [f"#### {', '.join(names)}", table(group)]
    parts += ["## Networks", "See [the networks](networks.md).", table(networks.NetworkParams)]
    for cls in (networks.DAE, networks.GRU, networks.Seq2Point, networks.TreeCNN):
        own = (group for group in cls.PARAMS if group is not networks.NetworkParams)
        parts += [f"### {cls.__name__}", table(*own)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("parameters.md").write_text(page(), "utf-8")
