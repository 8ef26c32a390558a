"""Tries a Sparkplug device's aliases after a break, in which a new birth may have changed them."""

from typing import Any

from turbinewatch.inputs.live.formats.sparkplug_metrics import Metrics
from turbinewatch.inputs.live.formats.sparkplug_nodes import Device, Node, Trial
from turbinewatch.inputs.live.readings import Reason, RejectedError

CURE = "restart the node, or set rebirth = true"


class StaleAliasesError(RejectedError):
    """The data shows that a birth was missed, so the aliases must not be used again."""

    def __init__(self, evidence: str) -> None:
        super().__init__(Reason.UNKNOWN_ALIAS, f"a birth was missed, as {evidence}; {CURE}")


def try_aliases(node: Node, device: Device, message: Any, metrics: Metrics) -> dict[str, float]:
    """Raises unless this data can be read. Returns values that were held back until now."""
    if not device.declared.aliases:
        return {}
    if device.tried_in != node.breaks:
        _open(node, device)
    worth_a_look = device.trial or metrics.unknown_aliases or not device.habits.messages
    if worth_a_look and not device.sloppy and device.declared.contradicted_by(message.metrics):
        if device.born_in != node.breaks:
            raise StaleAliasesError("its aliases or their types are not those declared")
        device.sloppy = True
    if (trial := device.trial) is None:
        return {}
    habits, tags = device.habits, device.declared.datatypes
    trial.heard |= {t: value for _, t, value in metrics.historical + metrics.live if t in tags}
    if metrics.by_alias:
        if habits.look_rearranged(trial.heard):
            raise StaleAliasesError("its aliases carry each other's values")
        if trial.strict and not device.certified and habits.look_unfamiliar(trial.heard):
            trial.withheld |= {tag for _, tag, _ in metrics.live if tag in tags}
            raise RejectedError(
                Reason.UNKNOWN_ALIAS,
                f"a birth may have been missed, and its data is unlike what it sent before; {CURE}",
            )
    released = {tag: trial.heard[tag] for tag in trial.withheld} if metrics.by_alias else {}
    trial.withheld -= released.keys()
    trial.passes += metrics.by_alias or not trial.withheld
    # Some tags never change, and so are never heard.
    if trial.heard.keys() >= habits.ranges.keys() or trial.passes > 2 * len(tags):
        _close(device, trial)
    return released


def _open(node: Node, device: Device) -> None:
    if device.trial and device.trial.passes and not device.trial.withheld:
        _close(device, device.trial)
    trial = device.trial = device.trial or Trial(strict=False)
    trial.strict |= device.tried_in < node.grave_break
    device.tried_in = node.breaks
    device.habits.widen()


def _close(device: Device, trial: Trial) -> None:
    device.habits.last |= trial.heard
    device.trial = None
