"""Everything that can be chosen about training."""

from dataclasses import dataclass, field

from turbinewatch.model.tuning import Tuning


@dataclass(frozen=True)
class Recipe:
    # Percent of healthy time that may be spent over a limit.
    false_alarms: float = 1.0
    seed: int = 0
    objective: str = "hierarchical"
    optimizer: str = "adamax"
    # A condition such as "speed < 500", or "never". None: look for stops in the history.
    off: str | None = None
    # Durations as the user wrote them. None: the default.
    settling: str | None = None
    on_delay: str | None = None
    off_delay: str | None = None
    exclude: tuple[str, ...] = ()
    # Sensors that explain the others and are never blamed. With none, the evident ones.
    inputs: tuple[str, ...] = ()
    # Sensors to watch even if they look like a counter, an angle or an input.
    keep: tuple[str, ...] = ()
    show_progress: bool = False

    # The benchmark's ablation turns these, one at a time.
    nonlinear: bool = True
    screen_history: bool = True
    smote_faults: bool = True
    tuning: Tuning = field(default_factory=Tuning)
