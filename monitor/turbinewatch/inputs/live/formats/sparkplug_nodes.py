"""What is known of Sparkplug nodes and their devices: bounded, and in a form that can be saved."""

import logging
import math
import zlib
from collections.abc import Callable, Iterable

import msgspec

from turbinewatch.inputs.live.formats.sparkplug_clock import MetricClock
from turbinewatch.inputs.live.formats.sparkplug_habits import Habits
from turbinewatch.inputs.live.formats.sparkplug_metrics import Declarations
from turbinewatch.inputs.live.readings import LONGEST_NAME, Reason, RejectedError

log = logging.getLogger(__name__)

MOST_NODES_AND_DEVICES = 50_000
MOST_DECLARED_METRICS = 1_000_000
_SEQUENCE_NUMBERS = 256


class Trial(msgspec.Struct, array_like=True):
    """The check of a device's aliases after a break, in which a birth may have been missed."""

    # Whether nothing says that the node just went on, so that the values must look familiar too.
    strict: bool
    heard: dict[str, float] = {}
    # The tags whose latest values were held back.
    withheld: set[str] = set()
    passes: int = 0


class Device(msgspec.Struct):
    """A device, or a node as the owner of its own metrics."""

    declared: Declarations = msgspec.field(default_factory=Declarations)
    clock: MetricClock = msgspec.field(default_factory=MetricClock)
    habits: Habits = msgspec.field(default_factory=Habits)
    # The payload time of its birth, if one is known.
    born_at: float | None = None
    # The node's count of breaks at that birth, and at the last trial.
    born_in: int = -1
    tried_in: int = -1
    trial: Trial | None = None
    # Whether the broker has said on this connection that this birth is the latest.
    certified: bool = False
    # Whether it contradicts even a birth that is surely its own, so that this proves nothing.
    sloppy: bool = False


class Node(msgspec.Struct):
    """An edge node, whose `seq` shows where its messages were missed."""

    group: str
    name: str
    # Its own metrics are under "".
    devices: dict[str, Device] = {}
    born_at: float = 0.0
    birth_number: int | None = None
    sequence: int | None = None
    sent: float = 0.0
    # Its pace: so many steps of `seq` since that payload time.
    steps: int = 0
    steps_since: float = 0.0
    # Breaks since its birth, and the count at the last one that calls for a strict trial.
    breaks: int = 0
    grave_break: int = -1
    # Whether nobody has listened at some time since its last message.
    interrupted: bool = False
    # These two are of this run only.
    heard: bool = False
    asked_at: float = -math.inf

    @property
    def path(self) -> str:
        return f"{self.group}/{self.name}"

    def begin(self, birth_number: int | None, sent: float) -> None:
        self.born_at, self.birth_number = sent, birth_number
        self.sequence, self.steps, self.steps_since = None, 0, sent
        self.breaks, self.grave_break, self.interrupted = 0, -1, False

    def follow(self, sequence: int | None, sent: float) -> bool:
        """Take in a message's header. Returns whether any may have been missed before it."""
        before, self.sequence, self.heard = self.sequence, sequence, True
        steps = (
            None if before is None or sequence is None else (sequence - before) % _SEQUENCE_NUMBERS
        )
        missed = self.interrupted or (steps or 0) > 1
        if missed:
            went_on = steps is not None and self._keeps_pace(steps, sent)
            self.breaks += self.interrupted or not went_on
            if self.interrupted and not went_on:
                self.grave_break = self.breaks
            if not went_on and (
                self.interrupted or sent - self.sent > self.sent - self.steps_since
            ):
                self.steps_since = 0.0
            self.interrupted = False
        if self.steps_since:
            self.steps += steps or 0
        else:
            self.steps, self.steps_since = 0, sent
        self.sent = sent
        return missed

    def dies_with(self, birth_number: int | None) -> bool:
        """A will that the broker held back may arrive after the node's next birth."""
        if self.birth_number is None or birth_number == self.birth_number:
            return True
        # The death of a later session, whose birth was missed.
        is_later = (birth_number or 0) > self.birth_number
        return is_later and (self.interrupted or self.breaks > 0)

    def _keeps_pace(self, steps: int, sent: float) -> bool:
        """A birth starts `seq` afresh, so it would seldom be where the node's pace puts it."""
        if steps == 1:
            return True
        if (span := self.sent - self.steps_since) <= 0:
            return False
        expected = (sent - self.sent) * self.steps / span
        slack = 1 + len(self.devices) + expected / 4
        return expected < _SEQUENCE_NUMBERS and abs(steps - expected) <= slack


class Nodes:
    """One source's nodes, held within the limits, and which of them need saving."""

    def __init__(self) -> None:
        self.by_path: dict[str, Node] = {}
        # Paths of nodes to save at once, and of those that have only sent more data.
        self.changed: set[str] = set()
        self.active: set[str] = set()
        self._devices = self._metrics = 0
        self._unheard: list[Node] = []

    def node(self, group: str, name: str) -> Node:
        if (node := self.by_path.get(f"{group}/{name}")) is None:
            _check_name(group + name)
            self._make_room(lambda: len(self.by_path) < MOST_NODES_AND_DEVICES)
            node = Node(group, name)
            self.by_path[node.path] = node
        return node

    def add(self, node: Node, name: str, device: Device) -> None:
        _check_name(name)
        self.remove(node, name)
        size = device.declared.size
        self._make_room(lambda: self._devices < MOST_NODES_AND_DEVICES, node)
        self._make_room(lambda: self._metrics + size <= MOST_DECLARED_METRICS, node, metrics=True)
        node.devices[name] = device
        self._devices, self._metrics = self._devices + 1, self._metrics + size
        if not node.heard and len(node.devices) == 1 and len(self._unheard) < len(self.by_path):
            self._unheard.append(node)
        self.changed.add(node.path)

    def remove(self, node: Node, name: str) -> None:
        if device := node.devices.pop(name, None):
            self._devices, self._metrics = self._devices - 1, self._metrics - device.declared.size
            self.changed.add(node.path)

    def interrupt(self) -> None:
        for node in self.by_path.values():
            node.interrupted = True
            for device in node.devices.values():
                device.certified, device.clock.interrupted = False, True

    def changes(self, with_active: bool) -> dict[str, bytes | None]:
        """By path, each node to save, or None where there is nothing left to keep of it."""
        paths, self.changed = self.changed, set()
        if with_active:
            paths, self.active = paths | self.active, set()
        return {path: _pack(self.by_path.get(path)) for path in paths}

    def restore(self, saved: Iterable[bytes], is_wanted: Callable[[Node, str], bool]) -> None:
        for packed in saved:
            try:
                node = msgspec.msgpack.decode(zlib.decompress(packed), type=Node)
                devices, node.devices = node.devices, {}
                node.heard, node.asked_at = False, -math.inf
                for name, device in devices.items():
                    if is_wanted(node, name):
                        if not self.node(node.group, node.name).devices:
                            self.by_path[node.path] = node
                        self.add(self.by_path[node.path], name, device)
            except (zlib.error, ValueError, TypeError, RejectedError) as error:
                log.warning("a Sparkplug node's saved aliases cannot be used: %s", error)
        self.interrupt()

    def _make_room(
        self, fits: Callable[[], bool], sparing: Node | None = None, metrics: bool = False
    ) -> None:
        """Nodes that are only remembered give way, or a full table would outlast any restart."""
        while not fits() and self._unheard:
            if not (node := self._unheard.pop()).heard and node is not sparing:
                for name in list(node.devices):
                    self.remove(node, name)
                self.by_path.pop(node.path, None)
        if fits():
            return
        if metrics:
            detail = f"births declare over {MOST_DECLARED_METRICS:,} metrics"
            raise RejectedError(Reason.TOO_MANY_TAGS, detail)
        detail = f"over {MOST_NODES_AND_DEVICES:,} nodes and devices"
        raise RejectedError(Reason.TOO_MANY_ASSETS, detail)


def _check_name(name: str) -> None:
    if len(name) > 4 * LONGEST_NAME:
        raise RejectedError(Reason.BAD_TOPIC, "the topic is too long")


def _pack(node: Node | None) -> bytes | None:
    """Compressed, for the checksum as much as for the size: damage must not rename a sensor."""
    if node is None or not node.devices:
        return None
    return zlib.compress(msgspec.msgpack.encode(node), 1)
