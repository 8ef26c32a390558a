"""Sparkplug B metrics as tags and values, with the names and types that births declare."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec

from turbinewatch.inputs.live.formats.sparkplug_clock import in_seconds
from turbinewatch.inputs.live.readings import BAD, LONGEST_NAME, MISSING, check_size, number

# Bits of Int8 to Int64 and of UInt8 to UInt64.
_SIGNED = {1: 8, 2: 16, 3: 32, 4: 64}
_UNSIGNED = {5: 8, 6: 16, 7: 32, 8: 64}
_GOOD_QUALITY = 192
# The datatypes that each field of a metric can carry. Encoders mix up the widths.
_CARRIES = {
    **dict.fromkeys(("int_value", "long_value"), (*_SIGNED, *_UNSIGNED, 13)),
    **dict.fromkeys(("float_value", "double_value"), (9, 10)),
    "boolean_value": (11,),
    "string_value": (12, 14, 15),
    "template_value": (19,),
}

# The metric's own time as it was sent (0 if not given), its tag and its value.
Entry = tuple[int, str, float]


class Declarations(msgspec.Struct, array_like=True):
    """What one node's or device's birth said."""

    aliases: dict[int, str] = {}
    datatypes: dict[str, int] = {}

    @property
    def size(self) -> int:
        return max(len(self.aliases), len(self.datatypes))

    def contradicted_by(self, metrics: Iterable[Any]) -> bool:
        """Whether an alias is unknown, or comes with another name or type than was declared."""
        for metric in metrics:
            if not metric.HasField("alias"):
                continue
            name, tag = metric.name.decode(errors="replace"), self.aliases.get(metric.alias)
            if tag is None or name not in ("", tag):
                return True
            if (declared := self.datatypes.get(tag)) and (
                metric.datatype not in (0, declared)
                or declared not in _CARRIES.get(metric.WhichOneof("value"), (declared,))
            ):
                return True
        return False


@dataclass
class Metrics:
    """The values of one message."""

    live: list[Entry] = field(default_factory=list)
    historical: list[Entry] = field(default_factory=list)
    unknown_aliases: int = 0
    by_alias: bool = False

    @property
    def stamped(self) -> float:
        """The latest of the live metrics' own times."""
        return max(map(in_seconds, {stamp for stamp, _, _ in self.live}), default=0.0)

    def read(
        self,
        metrics: Iterable[Any],
        known: Declarations,
        birth: bool,
        prefix: str = "",
        depth: int = 1,
        historical: bool = False,
        stamp: int = 0,
    ) -> None:
        """A template's members take its name as `prefix`, and its flag and time as their own."""
        check_size(len(self.live), depth)
        for metric in metrics:
            if name := metric.name:
                tag = prefix + name.decode(errors="replace")
                if len(tag) > LONGEST_NAME:
                    continue
                if birth:
                    known.datatypes[tag] = metric.datatype
                    if metric.HasField("alias"):
                        known.aliases[metric.alias] = tag
            # Alias 0 is valid, and is also what a metric with no alias reads as.
            elif (alias := metric.alias) or metric.HasField("alias"):
                if (tag := known.aliases.get(alias)) is None:
                    self.unknown_aliases += 1
                    continue
                self.by_alias = True
            else:
                continue
            past = historical or metric.is_historical
            kind = metric.WhichOneof("value")
            if kind is None or metric.is_null:
                value = MISSING
            elif kind in ("float_value", "double_value"):
                value = getattr(metric, kind)
            elif kind == "template_value":
                if not (template := metric.template_value).is_definition:
                    own = metric.timestamp or stamp
                    self.read(template.metrics, known, birth, f"{tag}/", depth + 1, past, own)
                continue
            else:
                datatype = metric.datatype or known.datatypes.get(tag, 0)
                value = _not_float(getattr(metric, kind), datatype)
            if metric.HasField("properties") and not _is_good(metric.properties):
                value = BAD
            (self.historical if past else self.live).append((metric.timestamp or stamp, tag, value))


def plain_floats(merged: Any, known: Declarations) -> tuple[int, dict[str, float]] | None:
    """The usual data message, all at once: known aliases of one float type, at one time in ms."""
    columns = {field.name: cells for field, cells in merged.metrics.ListFields()}
    stamps, aliases = set(columns.pop("timestamp", [0])[:]), columns.pop("alias", [])[:]
    columns.pop("datatype", None)
    columns = {name: c for name, c in columns.items() if not name.startswith("is_") or any(c[:])}
    if len(stamps) == 1 and columns.keys() in ({"float_value"}, {"double_value"}):
        with suppress(KeyError, ValueError):
            tags = map(known.aliases.__getitem__, aliases)
            values = dict(zip(tags, columns.popitem()[1][:], strict=True))
            if len(values) == len(aliases):
                return stamps.pop(), values
    return None


def _not_float(value: bytes | int, datatype: int) -> float:
    if isinstance(value, bytes):
        return number(value.decode(errors="replace"))
    if isinstance(value, bool):
        return float(value)
    if (bits := _SIGNED.get(datatype) or _UNSIGNED.get(datatype)) is None:
        return MISSING
    # Encoders differ in how far they extend a negative number's sign.
    value &= (1 << bits) - 1
    return float(value - (1 << bits) if datatype in _SIGNED and value >> (bits - 1) else value)


def _is_good(properties: Any) -> bool:
    return all(
        (value.int_value or value.long_value) == _GOOD_QUALITY
        for key, value in zip(properties.keys, properties.values, strict=False)
        if key == b"Quality"
    )
