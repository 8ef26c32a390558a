"""Opens a model of format 1 as one of today's, for the one engine to run.

Format 1 has whitening matrices and five limits, but no bands, inputs, twins or assets. A band is
the shift of one sensor that took a chart to its limit. Its change chart followed each asset's own
baseline, so every asset settles into a correction, with the room that its level chart gave.
"""

from typing import Any

import msgspec
import numpy as np

from turbinewatch.model.card import Card
from turbinewatch.model.model import Chart, Tensors
from turbinewatch.model.network import Network
from turbinewatch.model.tuning import Tuning

# In scales. Format 1 did not keep the range of the history.
ASSUMED_RANGE = 6.0
# Its default off-delay, which leant on the charts' own memory to hold an alarm.
SHORT_OFF_DELAY = 2.0


def from_format_1(network: Network, stored_card: str) -> tuple[Card, Tensors]:
    card: dict[str, Any] = msgspec.json.decode(stored_card)

    def constants(*names: str) -> list[Any]:
        return [value.astype(np.float64) for value in network.constants(names)]

    limits, usual = (
        np.array(constants(*(f"{chart.label}_{kind}" for chart in Chart)))
        for kind in ("limit", "usual")
    )
    *matrices, dynamics = constants(
        "row_whitening", "level_whitening", "change_whitening", "dynamics_whitening"
    )
    row, level, change = (matrix @ matrix.T for matrix in matrices)
    lasting, sudden = (
        np.sqrt((limits[chart] - usual[chart]) / np.diag(precision))
        for chart, precision in ((Chart.LEVEL, level), (Chart.CHANGE, change))
    )
    smoothing = card.pop("smoothing")
    short, long = smoothing["level_memory"], smoothing["dynamics_memory"]
    tuning = Tuning(dynamics_memory=long)
    for sensor in card["sensors"]:
        reach = ASSUMED_RANGE * sensor["scale"]
        sensor |= {"low": sensor["center"] - reach, "high": sensor["center"] + reach}
    if card["alarm"]["off_delay"] == SHORT_OFF_DELAY:
        card["alarm"]["off_delay"] = long
    card |= {"memories": (short, short, long), "tuning": msgspec.to_builtins(tuning)}

    width = len(row)
    inverse_variances, axes = np.linalg.eigh(row)
    axes = axes[:, : min(tuning.widest_bottleneck, width // 2)]
    return msgspec.convert(card, Card), Tensors(
        precisions=np.array([row, level, change, change]),
        bands=np.array([lasting, sudden, sudden]),
        jump_precision=change,
        jump_band=sudden,
        widening=np.zeros((0, width)),
        dynamics_whitening=dynamics,
        operating_axes=axes * np.sqrt(inverse_variances[: axes.shape[1]]),
        beyond_inputs=np.eye(width),
        beyond_bottleneck=np.eye(width) - axes @ axes.T,
        corrections=np.zeros((0, 1 + axes.shape[1], width)),
        limits=limits,
        usual=usual,
    )
