"""Anyone's Disaggregator as a sub-model. It is saved by its own `save_model`."""

import inspect
from collections.abc import Hashable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from nilmtk.disaggregate import Disaggregator

from nilmtk_mc.submodels.base import Recipe
from nilmtk_mc.submodels.wrapped import Wrapped


class Foreign(Wrapped):
    FOREIGN = True
    READS_EXTRA_SIGNALS = True

    def __init__(self, recipe: Recipe, appliance: Hashable, seed: int) -> None:
        super().__init__(recipe, appliance, seed)
        with self.contained():
            self.model = self.new_model()
        for method in ("partial_fit", "disaggregate_chunk"):
            if not hasattr(self.model, method):
                raise ValueError(f"{recipe.name} is no Disaggregator: it lacks {method}.")

    def check_savable(self) -> None:
        for method in ("save_model", "load_model"):
            own = getattr(type(self.model), method, None)
            if own is None or own is getattr(Disaggregator, method):
                raise ValueError(
                    f"A chain of {self.recipe.name} cannot be saved: it has no {method}. "
                    "Write one, or leave 'save_model_path' out."
                )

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
            self._use_folder("load_model", folder)

    def _use_folder(self, name: str, folder: str) -> None:
        method = getattr(self.model, name)
        if inspect.signature(method).parameters:
            method(folder)
        else:  # nilmtk-contrib's take no argument, and read `save_model_path` or `load_model_path`
            with patch.object(self.model, f"{name}_path", folder, create=True):
                method()
