"""Which sensors are inputs: they explain the others, and are never blamed."""

import re

import numpy as np

from turbinewatch.arrays import Flags, Floats
from turbinewatch.errors import UserError
from turbinewatch.names import name_key
from turbinewatch_training.preparation.sensors import words_of
from turbinewatch_training.recipe import Recipe

_FROM_OUTSIDE = {
    "weather": re.compile(
        r"\b(amb(ient)?|outdoor|outside|external|weather|humidity|baro\w*|irradia\w+)\b"
        r"|\bwind ?(speed|spd)\b|^ws\b"
    ),
    "a setpoint": re.compile(r"\b(set ?point|setpt|demand)\b"),
    "the grid": re.compile(r"\b(grid|grd|mains)\b.*\b(volt\w*|freq\w*)\b"),
}
# What tells of the machine's health stays watched, however it is named and however it wanders.
_CONDITION = re.compile(r"\b(vib\w*|bear\w*|brg|acc\w*|oil|lube|winding|stator|gear\w*|leak\w*)\b")


def choose_inputs(names: list[str], lasting: Floats, recipe: Recipe) -> dict[str, str]:
    """The inputs, each with the reason. `lasting` is the slow variance that the others leave."""
    given, kept = ({*map(name_key, chosen)} for chosen in (recipe.inputs, recipe.keep))
    if given:
        reasons = {name: "given" for name in names if name_key(name) in given}
        if len(reasons) == len(names):
            raise UserError("every sensor is an --input, so there is none left to watch")
        return reasons
    unpredicted, reasons = _unpredicted(lasting, recipe.tuning.input_share), {}
    for name, is_unpredicted in zip(names, unpredicted, strict=True):
        words = words_of(name)
        if name_key(name) not in kept and not _CONDITION.search(words):
            kinds = [kind for kind, pattern in _FROM_OUTSIDE.items() if pattern.search(words)]
            if kinds or is_unpredicted:
                reasons[name] = kinds[0] if kinds else "nothing predicts it"
    # A weather station has nothing else to watch.
    return reasons if len(reasons) < len(names) else {}


def comes_from_outside(sensor: str) -> bool:
    return any(pattern.search(words_of(sensor)) for pattern in _FROM_OUTSIDE.values())


def _unpredicted(lasting: Floats, share: float) -> Flags:
    """On a rig where nothing predicts anything, no sensor stands out as an input."""
    unpredicted: Flags = (lasting > share) & (np.median(lasting) < share / 4)
    return unpredicted
