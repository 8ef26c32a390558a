"""The training report: what an engineer needs to sign a model off."""

from collections.abc import Iterator

import numpy as np

from turbinewatch.inputs.instants import format_instant
from turbinewatch.model.model import CHART_TITLES, Chart
from turbinewatch_training.pipeline import Trained
from turbinewatch_training.report.findings import describe_steps, findings
from turbinewatch_training.report.page import BLUE, GREY, ORANGE, RED, Picture, plot_range, render
from turbinewatch_training.report.sensitivity import GRADES, sensitivities

MOST_STRETCHES_LISTED = 30


def training_report(trained: Trained) -> str:
    card, known = trained.model.card, trained.known_faults
    return render(
        "training.html",
        version=trained.model.version,
        card=card,
        history=trained.prepared.history,
        findings=list(findings(trained)),
        on_delay=describe_steps(card.alarm.on_delay, card.step),
        off_delay=describe_steps(card.alarm.off_delay, card.step),
        sensors=sensitivities(trained),
        grades=GRADES,
        stretches=list(_stretches_set_aside(trained)),
        most_stretches=MOST_STRETCHES_LISTED,
        limits=zip(
            CHART_TITLES.values(), trained.model.limits, trained.model.tensors.usual, strict=True
        ),
        charts=_control_charts(trained),
        losses=_losses(trained),
        known=known,
        roc=_roc(trained),
    )


def _stretches_set_aside(trained: Trained) -> Iterator[tuple[str, str, str, int]]:
    history, rows = trained.prepared.history, trained.set_aside
    breaks = np.flatnonzero((np.diff(rows.source) > 1) | (np.diff(rows.slots) != 0)) + 1
    for stretch in np.split(rows.source, breaks) if len(rows) else []:
        first, last = (
            f"row {row + 1}" if history.times is None else format_instant(history.times[row])
            for row in stretch[[0, -1]]
        )
        yield history.assets[history.slots[stretch[0]]], first, last, len(stretch)


def _control_charts(trained: Trained) -> str:
    x, picture = np.arange(len(trained.rows)), Picture()
    with picture.drawing(7.5, rows=len(Chart)) as panels:
        for chart, axes in zip(Chart, panels, strict=True):
            values, limit = trained.statistics[:, chart], trained.model.limits[chart]
            plot_range(axes, x, np.minimum(values, 2 * limit), BLUE)
            axes.axhline(limit, color=RED, linewidth=1)
            axes.set(title=CHART_TITLES[chart], ylim=(0, 2 * limit))
        panels[-1].set_xlabel("Healthy rows, in order of asset and time")
    return picture.uri


def _losses(trained: Trained) -> str:
    losses, picture = trained.fitted.losses, Picture()
    with picture.drawing(2.6) as (axes,):
        axes.plot(range(1, len(losses.training) + 1), losses.training, color=BLUE, label="Training")
        axes.plot(losses.held_out, color=ORANGE, label="Held out")
        axes.set(
            xlabel="Epoch (0 is the linear network)", ylabel="Mean squared error", ylim=(0, None)
        )
        axes.legend()
    return picture.uri


def _roc(trained: Trained) -> str:
    picture = Picture()
    if trained.known_faults and (result := trained.known_faults.evaluation):
        with picture.drawing(3.4, width=4.2) as (axes,):
            axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.5, linestyle=":")
            axes.plot(*result.roc, color=BLUE, clip_on=False)
            axes.set(xlabel="Healthy rows called faulty", ylabel="Faulty rows found")
            axes.set_title(f"ROC, area {result.auc:.3f}")
    return picture.uri
