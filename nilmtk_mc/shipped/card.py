"""A model's card: how it fared in homes that it had not seen, kept as JSON beside its weights."""

import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from nilmtk_crf.neural import SHIPPED
from nilmtk_mc.shipped.model import homes_seen_by

CARD_FILE = "card.json"

Factors = dict[str, Annotated[float, Field(ge=1)]]


class Rules(BaseModel):
    """What `breakdown` may say, fitted to held-out errors."""

    model_config = ConfigDict(allow_inf_nan=False)

    least_confidence: float = Field(default=0.5, ge=0, le=1)
    # By the days of a recording, then by appliance: a range runs from kWh / factor to kWh * factor.
    factors: dict[PositiveFloat, Factors] = {}
    solar_factors: Factors = {}  # the least, in a home that generates

    def factor(self, appliance: str, days: float, generates: bool = False) -> float:
        """NaN if the appliance's errors have not been measured."""
        if not self.factors:
            return math.nan
        nearest = min(self.factors, key=lambda own: abs(math.log(own / days)))
        factor = self.factors[nearest].get(appliance, math.nan)
        return max(factor, self.solar_factors.get(appliance, 1)) if generates else factor


class Card(BaseModel):
    trained_on: list[str] = []
    credits: list[str] = []
    rules: Rules = Rules()
    recipe: dict[str, Any] = {}
    tables: dict[str, list[dict[str, Any]]] = {}  # the measurements, by title


def read_card(folder: Path) -> Card:
    path = folder / CARD_FILE
    try:
        return Card.model_validate_json(path.read_bytes())
    except ValidationError as error:
        mistake = error.errors()[0]
        where = "".join(f"{key}: " for key in mistake["loc"])
        raise ValueError(f"{path} is not a model's card: {where}{mistake['msg']}") from None


def card_of(model: Any, folder: Path) -> Card:
    """The model's own card, or the shipped model's if it started from that, or an empty one."""
    seen = set(homes_seen_by(model))
    for place in folder, SHIPPED:
        # A card outlives a model that `train --overwrite` replaces, so its homes must match.
        if seen and (place / CARD_FILE).is_file():
            card = read_card(place)
            if card.trained_on and seen >= set(card.trained_on):
                return card
    return Card()
