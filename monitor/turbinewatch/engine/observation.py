"""A block of judged rows through every stage, on the assumption that no alarm changes in it."""

from dataclasses import dataclass

import numpy as np

from turbinewatch.arrays import Flags, Floats, Ints
from turbinewatch.engine.bands import Bands, follow_bands
from turbinewatch.engine.charts import Charts, follow_charts
from turbinewatch.engine.columns import Columns
from turbinewatch.engine.deviations import dot, energy, measure
from turbinewatch.engine.pacing import Cadence, follow_pace
from turbinewatch.engine.residuals import Residuals, members
from turbinewatch.engine.runs import Runs
from turbinewatch.engine.state import NOT_BLAMED, Means, Memory, Standing, Suspicion
from turbinewatch.model.model import Model


@dataclass
class Block(Columns):
    """Rows that can be judged, grouped by asset and in time order."""

    slots: Ints
    times: Floats
    # In steps.
    clock: Floats
    is_step: Flags
    fills_gap: Flags
    frozen: Flags
    is_flat: Flags
    residuals: Residuals

    @property
    def unknown(self) -> Flags:
        return self.residuals.unknown


@dataclass(frozen=True)
class Observation:
    block: Block
    # The state after each row.
    memory: Memory
    bands: Bands
    charts: Charts
    # The rows on which an alarm is to be raised, or a sister is to settle.
    due: Flags
    # The candidate that has just jumped by itself, or -1.
    jumped: Ints


def observe(
    model: Model, state: Memory, standing: Standing, runs: Runs, block: Block
) -> Observation:
    card, rows, is_step = model.card, block.residuals, block.is_step
    pacing, cadence = follow_pace(state.pacing, runs, block.clock, is_step)
    means, bands = follow_bands(model, state.means, standing, cadence, rows)
    motion, charts = follow_charts(model, state.motion, cadence, pacing, rows, means, bands)

    over = (bands.worst > 1) | charts.over.any(axis=1)
    if standing.next_look.any():
        # An open whole-machine alarm accounts for all of that, until it is time to look again.
        next_look = standing.next_look[runs.run]
        over = np.where(next_look, (bands.worst > 1) & (pacing.count >= next_look), over)
    jumped = np.full(len(over), -1)
    has_alarms = (standing.next_look > 0) | (standing.blamed_as != NOT_BLAMED).any(axis=1)
    if has_alarms.any():
        # The means take a long memory to get over the first fault's own jump.
        is_over_it = pacing.count - standing.last_raised[runs.run] >= card.memories[-1]
        under = np.flatnonzero(has_alarms[runs.run] & is_over_it)
        jumped[under] = _jumped(model, means, bands, block.unknown, under)
    over |= jumped >= 0
    # A glitch lingers in the means after it has gone. Only a step that bears them out counts.
    pull = bands.by_memory[0].pull
    borne_out = dot(bands.capped, pull) >= card.tuning.clearing * dot(means.short, pull)
    suspicion = _follow_suspicion(model, state.suspicion, cadence, block, bands, over, borne_out)

    on_delay = max(round(card.alarm.on_delay), 1)
    due = np.where(is_step, suspicion.steps_over, suspicion.gross_glimpses) >= on_delay
    if standing.settles_at.any():
        settles_at = np.where(standing.next_look > 0, 0, standing.settles_at)[runs.run]
        due |= (settles_at > 0) & (pacing.count >= settles_at) & is_step & ~over
    return Observation(block, Memory(pacing, means, motion, suspicion), bands, charts, due, jumped)


def _jumped(model: Model, means: Means, bands: Bands, unknown: Flags, rows: Ints) -> Ints:
    """For these rows, the candidate that alone has just moved out of line, or else -1.

    Blamed sensors take part: without them, a second fault can pass for the first one growing.
    """
    tuning, yardstick = model.card.tuning, model.jump_yardstick
    jumps = means.short[rows] - means.long[rows]
    measured = measure(yardstick, jumps, unknown[rows])
    evidence = measured.evidence
    at = _, best = np.arange(len(rows)), evidence.argmax(axis=1)
    room = np.broadcast_to(bands.room, bands.sizes.shape)[rows, best]
    is_alone = evidence[at] > tuning.culprit_share * energy(
        yardstick, jumps, measured, model.inputs
    )
    level = bands.by_memory[0].shift[rows, best] * np.sign(measured.shift[at])
    is_out = level > tuning.clearing * model.tensors.bands[0, best] * room
    is_new = ~(members(model, best) & bands.aside[rows]).any(axis=1)
    return np.where((measured.ratio[at] > room) & is_alone & is_out & is_new, best, -1)


def _follow_suspicion(
    model: Model,
    state: Suspicion,
    cadence: Cadence,
    block: Block,
    bands: Bands,
    over: Flags,
    borne_out: Flags,
) -> Suspicion:
    runs, is_step, card = cadence.runs, block.is_step, model.card
    after_gap = cadence.gap > card.memories[-1]
    steps_over = runs.streak(
        state.steps_over, over & borne_out & is_step, ~over & is_step | after_gap
    )
    gross = np.zeros(len(over), bool)
    if not is_step.all():
        gross = ~is_step & (bands.row.ratio > card.tuning.gross * bands.room).any(axis=1)
    glimpses = runs.streak(state.gross_glimpses, gross, ~gross & ~is_step | after_gap)
    is_suspected = (steps_over > 0) | (glimpses > 0)
    was_suspected = runs.previous((state.steps_over > 0) | (state.gross_glimpses > 0), is_suspected)
    begins = is_suspected & ~was_suspected
    probabilities = block.residuals.fault_probabilities
    if card.known_faults:
        probabilities = cadence.mean(state.fault_probabilities, probabilities, card.memories[0])
    return Suspicion(
        steps_over, runs.latest(state.over_since, block.times, begins), glimpses, probabilities
    )
