"""What training found, in sentences: printed by `train`, and first on the report."""

from collections import defaultdict
from collections.abc import Iterator

from turbinewatch.durations import format_duration
from turbinewatch.engine.stops import Stops
from turbinewatch.model.card import Card
from turbinewatch.names import listing, printable
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch_training.labels.balance import FEWEST_ROWS
from turbinewatch_training.pipeline import Trained
from turbinewatch_training.report.sensitivity import GRADES, sensitivities

MONTH = 30.44 * 86400


def findings(trained: Trained) -> Iterator[str]:
    prepared, card = trained.prepared, trained.model.card
    yield f"Learnt {len(card.sensors)} sensors from {len(trained.rows):,} healthy rows"
    inputs = _names_by_reason(trained.fitted.input_reasons)
    for reason, names in inputs.items():
        yield f"Inputs, never blamed ({reason}): {listing(names, len(names))}"
    if not inputs:
        yield "No input is evident; name the weather or a setpoint with --input"
    for twins in card.twins:
        yield f"Twins, also watched together: {listing([card.sensors[i].name for i in twins])}"
    for reason, names in _names_by_reason(prepared.history.left_out).items():
        yield f"Left out, {printable(reason)}: {listing(names)}"
    if prepared.sentinels:
        yield f"Values such as -9999 were taken as missing in: {listing(list(prepared.sentinels))}"
    yield from _about_stops(card)
    unused = prepared.unused_rows | {"likely an unmarked fault": len(trained.set_aside)}
    if counts := [f"{count:,} {reason}" for reason, count in unused.items() if count]:
        yield f"Rows not learnt as healthy: {'; '.join(counts)}"
    if weak := [s.sensor for s in sensitivities(trained) if s.grade == "weak"]:
        yield (
            f"Weakly watched (a lasting shift must pass {GRADES['fair']:g} standard deviations; "
            f"more history helps): {listing(weak)}"
        )
    yield from _about_labels(trained)
    yield _own_alarms(trained)


def describe_steps(steps: float, step: float | None) -> str:
    return f"{steps:g} rows" if step is None else format_duration(steps * step)


def _about_stops(card: Card) -> Iterator[str]:
    if not (off := (settings := card.alarm).off):
        return
    settling = describe_steps(settings.settling, card.step)
    yield f"The machine is off when {printable(str(off))}, and settles in {settling}"
    if signs := [sign.sensor for sign in settings.running_signs]:
        yield f"A stop must be borne out by: {listing(signs)}"
    else:
        yield f"No other sensor shows the stops, so {printable(off.sensor)} alone is believed"
    stops = Stops(card)
    yield f"A stop is reported after {describe_steps(round(stops.usual_stop), card.step)}" + (
        f", or after {describe_steps(round(stops.usual_waste), card.step)} of standing with "
        f"{printable(str(settings.demand))}"
        if settings.demand
        else ""
    )


def _about_labels(trained: Trained) -> Iterator[str]:
    if (known := trained.known_faults) is None:
        return
    for name, rows in known.events.too_small.items():
        yield (
            f"Fault {name!r} was not learnt: it has {rows} rows, "
            f"and SMOTE needs at least {FEWEST_ROWS}"
        )
    if known.events.names:
        result = known.evaluation
        test = f"F1 {result.f1:.2f} on held-out events" if result else "untested: one event each"
        yield f"Known faults ({test}): {listing(known.events.names)}"


def _names_by_reason(reasons: dict[str, str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    return names


def _own_alarms(trained: Trained) -> str:
    """The bands were set on these very rows, so this is a floor and no forecast."""
    step, rows = trained.model.card.step, len(trained.rows)
    span, periods = ("a month", rows * step / MONTH) if step else ("per 1,000 rows", rows / 1000)
    alarms = len(run_backtest(trained.model, trained.prepared.history[trained.rows.source]).alarms)
    rate = float(f"{alarms / periods:.2g}")
    return (
        f"The rows that it learnt raise {alarms:,} alarm{'s' * (alarms != 1)}, or {rate:g} {span} "
        "per asset; expect more on new data"
    )
