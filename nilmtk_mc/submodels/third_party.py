"""Anyone's Disaggregator as a sub-model. It is saved by its own `save_model`."""

import inspect
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from nilmtk.disaggregate import Disaggregator

from nilmtk_crf.support.params import ALIASES
from nilmtk_crf.support.quiet import quiet, seeded
from nilmtk_mc.submodels.frame_adapter import FrameAdapter, new_model
from nilmtk_mc.submodels.interface import Recipe


class ThirdParty(FrameAdapter):
    READS_EXTRA_SIGNALS = True

    @classmethod
    def prepare(cls, recipe: Recipe) -> Recipe:
        for key in recipe.params:
            if ALIASES.get(key, key) == "save_model_path":  # each link would overwrite the last
                raise ValueError(f"Give {key!r} to MCNILM itself, not in 'sub_model_params'.")
        with quiet(), seeded(0):  # only by calling a factory can we learn what it makes
            model, another = new_model(recipe), new_model(recipe)
        for method in ("partial_fit", "disaggregate_chunk"):
            if not hasattr(model, method):
                raise ValueError(f"{recipe.name} is no Disaggregator: it lacks {method}.")
        if model is another:
            raise ValueError("A sub-model's factory must return a new model each time.")
        lacks = tuple(
            method
            for method in ("save_model", "load_model")
            if getattr(type(model), method, None) in (None, getattr(Disaggregator, method))
        )
        return replace(recipe, name=type(model).__name__, foreign=True, lacks=lacks)

    def export(self) -> Any:
        """The files that the model writes, so that they share our one atomic, checked file."""
        with TemporaryDirectory() as folder, self.contained():
            self._use_folder("save_model", folder)
            files = {
                file.relative_to(folder).parts: np.fromfile(file, np.uint8)
                for file in sorted(Path(folder).rglob("*"))
                if file.is_file()
            }
        if not files:
            raise ValueError(f"The save_model of {self.recipe.name} wrote nothing in its folder.")
        return {"files": files, "seed": self.seed}

    def restore(self, tree: Any) -> None:
        self.seed = tree["seed"]
        with TemporaryDirectory() as folder, self.contained():
            for parts, content in tree["files"].items():
                file = Path(folder, *parts).resolve()
                if not file.is_relative_to(Path(folder).resolve()):
                    raise ValueError(f"The saved model names a file outside itself: {parts}.")
                file.parent.mkdir(parents=True, exist_ok=True)
                content.tofile(file)
            self.model = new_model(self.recipe)
            self._use_folder("load_model", folder)

    def _use_folder(self, name: str, folder: str) -> None:
        method = getattr(self.model, name)
        if inspect.signature(method).parameters:
            method(folder)
            return
        # nilmtk-contrib's take no argument, and read `save_model_path` or `load_model_path`.
        before = getattr(self.model, f"{name}_path", None)
        setattr(self.model, f"{name}_path", folder)
        try:
            method()
        finally:
            setattr(self.model, f"{name}_path", before)
