"""The parts of a Sparkplug topic, also where RabbitMQ has turned its dots into levels."""

from collections.abc import Container

_KINDS = {"NBIRTH", "NDATA", "NDEATH", "DBIRTH", "DDATA", "DDEATH"}
_MOST_LEVELS = 32


def split_topic(topic: str, nodes: Container[str]) -> tuple[str, str, str, str] | None:
    """Group, kind, node and device ("" for none). `nodes` has each known `group/node`."""
    levels = topic.split("/", _MOST_LEVELS)
    del levels[: 2 if levels[0] == "spBv1" else 1]
    if len(levels) == 4 and levels[1] == "DDATA":
        return levels[0], "DDATA", levels[2], levels[3]
    at = next((at for at, level in enumerate(levels) if at and level in _KINDS), None)
    if at is None:
        return None
    group, kind, names = ".".join(levels[:at]), levels[at], levels[at + 1 :]
    if len(names) < 1 + kind.startswith("D"):
        return None
    if kind.startswith("N"):
        return group, kind, ".".join(names), ""
    # A node is born before its devices, so its name is known by then.
    cuts = range(len(names) - 1, 0, -1)
    cut = next((cut for cut in cuts if f"{group}/{'.'.join(names[:cut])}" in nodes), 1)
    return group, kind, ".".join(names[:cut]), ".".join(names[cut:])
