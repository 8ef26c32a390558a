"""An alarm as a record. The log, the metrics, the pages and backtests all show this one."""

from dataclasses import dataclass, field, replace

from turbinewatch.engine.alarms import AlarmEvent, Change


@dataclass(frozen=True)
class Alarm:
    id: int
    asset: str
    # Counts the asset's alarms from 1.
    number: int
    # When the deviation passed its band or limit; earlier than the alarm by the on-delay.
    since: float
    raised_at: float
    cleared_at: float | None
    explanation: str
    model_version: str
    # Worst first. None at all: the whole machine has moved.
    sensors: tuple[str, ...]
    # advisory or urgent
    severity: str
    # raised, cleared, accepted, or ignored if the config stopped watching its asset
    status: str

    @property
    def sensor(self) -> str:
        return self.sensors[0] if self.sensors else ""


@dataclass
class AlarmBook:
    """Keeps the records of open alarms up with the engine's events."""

    last_id: int = 0
    # By asset and number.
    open: dict[str, dict[int, Alarm]] = field(default_factory=dict)

    def enter(self, event: AlarmEvent, asset: str, model_version: str) -> Alarm:
        """The record as it is after the event."""
        own = self.open.setdefault(asset, {})
        if event.change is Change.RAISED:
            self.last_id += 1
            # Here and below: the samples' times may have gone back meanwhile.
            since = min(event.since, event.time)
            own[event.number] = Alarm(
                *(self.last_id, asset, event.number, since, event.time, None),
                *("", model_version, (), "", Change.RAISED.value),
            )
        if event.explanation is None:
            return self.end(asset, event.number, event.time, event.change.value)
        alarm = own[event.number] = replace(
            own[event.number],
            explanation=str(event.explanation),
            sensors=tuple(suspect.sensor for suspect in event.explanation.suspects),
            severity="urgent" if event.is_urgent else "advisory",
        )
        return alarm

    def end(self, asset: str, number: int, time: float, status: str) -> Alarm:
        ended = self.open[asset].pop(number)
        return replace(ended, cleared_at=max(time, ended.raised_at), status=status)
