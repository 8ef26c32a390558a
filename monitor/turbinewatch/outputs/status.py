"""A snapshot of the daemon, which is all that metrics and pages get to see."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from turbinewatch.arrays import Floats
from turbinewatch.engine.explanation import Explanation
from turbinewatch.engine.states import Cause, SensorFault, State
from turbinewatch.model.model import Model
from turbinewatch.outputs.alarm_record import Alarm


@dataclass(slots=True)
class AssetStatus:
    name: str
    model: Model
    alarms_raised: int
    # The open ones, oldest first.
    alarms: list[Alarm]
    last_sample_time: float | None
    # In its own times, since the daemon started.
    gaps: int
    gap_seconds: float
    state: State = State.NO_DATA
    # Why it is not normal, with what was wrong if its messages are unusable, and since when.
    cause: Cause = Cause.NONE
    detail: str = ""
    since: float = 0.0
    # Whether it has gone unwatched for longer than is usual for this machine.
    is_overdue: bool = False
    score: float = 0.0
    unfamiliar_input: str | None = None
    # One for each Chart. None, like the explanation, while the asset is not being judged.
    statistics: list[float] | None = None
    explanation: Explanation | None = None
    sensor_faults: dict[str, SensorFault] = field(default_factory=dict)

    @property
    def alarm(self) -> bool:
        return bool(self.alarms)

    @property
    def alarm_since(self) -> float | None:
        return min((alarm.since for alarm in self.alarms), default=None)


class SourceStatus(NamedTuple):
    broker: str
    topic: str
    subscribed: bool
    trouble: str
    # The broker's answers on this connection. None where it has given none.
    session_present: bool | None
    session_seconds: float | None
    qos: int | None
    # What those answers mean for the user, in sentences, where they promise less than was asked.
    shortfalls: tuple[str, ...]


class ModelStatus(NamedTuple):
    file: str
    version: str
    provider: str


@dataclass(frozen=True)
class Status:
    assets: list[AssetStatus]
    models: list[ModelStatus]
    sources: list[SourceStatus]
    alarm_log_writable: bool
    reload_error: str
    samples_scored: int
    rejected: dict[str, int]
    rejected_examples: dict[str, str]


@dataclass(frozen=True)
class Deployment:
    """What `deploy` asks of a running daemon."""

    models: list[ModelStatus]
    # Counts the tries, failed or not.
    reloads: int
    reload_error: str
    # The tags that the telemetry has carried, under the config's names for them.
    tags: list[str]


class Daemon(Protocol):
    def status(self, with_assets: bool = True) -> Status: ...
    def deployment(self) -> Deployment: ...
    def trail(self, asset: str) -> tuple[Floats, Floats]: ...
    def alarms(self, asset: str | None, most: int) -> list[Alarm]: ...
    def is_scoring(self) -> bool: ...
    def is_subscribed(self) -> bool: ...
