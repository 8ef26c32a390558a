"""Fits corrections, bands and charts around a network, on time that it has not seen."""

from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np
from scipy.stats import norm

from turbinewatch.arrays import Flags, Floats
from turbinewatch.engine.pacing import follow_pace
from turbinewatch.engine.runs import Runs
from turbinewatch.engine.state import Pacing
from turbinewatch.model.card import Card
from turbinewatch.model.model import Model, Tensors, signatures_of
from turbinewatch_training.calibration.bands import (
    fit_precision,
    set_bands,
    set_jump_band,
    set_widening,
    shifts_of,
)
from turbinewatch_training.calibration.corrections import correct_assets
from turbinewatch_training.calibration.held_out import HeldOut
from turbinewatch_training.calibration.limits import energy_of, fit_dynamics, set_limits
from turbinewatch_training.calibration.twins import find_twins
from turbinewatch_training.network.fit import Fitted
from turbinewatch_training.network.graph import runnable
from turbinewatch_training.network.start import input_slopes
from turbinewatch_training.preparation.rows import Rows
from turbinewatch_training.recipe import Recipe


@dataclass(frozen=True)
class Calibration:
    model: Model
    # [row, Chart]. Those with a memory are of fits that left the row's fold out.
    statistics: Floats


def calibrate(card: Card, rows: Rows, fitted: Fitted, false_alarms: float) -> Calibration:
    """`false_alarms` is the percentage of healthy time that may be spent in alarm."""
    tuning, weights, inputs, wander = card.tuning, fitted.weights, fitted.inputs, fitted.wander
    through_bottleneck = fitted.through_bottleneck
    beyond_inputs = input_slopes(fitted.covariance, inputs, wander)
    beyond_bottleneck = (np.eye(len(inputs)) - through_bottleneck) * ~inputs
    axes = _operating_axes(through_bottleneck, fitted.covariance, tuning.operating_axes)
    point = np.column_stack([np.ones(len(rows)), fitted.scaled @ axes])
    residuals = fitted.linearised.copy()
    corrections = correct_assets(
        card, rows, point, residuals, fitted.folds, beyond_inputs, beyond_bottleneck
    )

    runs = Runs(rows.slots)
    pacing, cadence = follow_pace(
        Pacing.blank(len(runs.assets)), runs, rows.clock, np.ones(len(rows), bool)
    )
    held = HeldOut(card, residuals, fitted.folds, cadence, inputs, _youth(card, len(rows)))
    precision = partial(fit_precision, held, beyond_bottleneck, wander)
    unexplained = held.mean(residuals @ beyond_bottleneck, card.memories[1])
    twins = find_twins(card, fitted.covariance, unexplained.T @ unexplained, inputs)
    signatures = signatures_of(len(inputs), twins)

    def shifts_and_energy(means: Floats, matrix: Floats) -> Floats:
        shifts = np.abs(shifts_of(signatures, means, matrix))
        return np.column_stack([shifts, energy_of(inputs, means, matrix)])

    precisions, edges, energies = [precision(residuals.T @ residuals / len(rows))], [], []
    for memory in card.memories:
        means = held.mean(residuals, memory)
        matrix, found = held.cross_fit(means.__getitem__, precision, shifts_and_energy)
        precisions.append(matrix)
        edges.append(held.edge(found[:, :-1], tuning.tail))
        energies.append(found[:, -1].copy())
    jumps = held.mean(residuals, card.memories[0]) - means
    without_wander = partial(fit_precision, held, beyond_bottleneck, 0 * wander)
    jump_precision, found = held.cross_fit(jumps.__getitem__, without_wander, shifts_and_energy)
    jump_band = set_jump_band(
        held, signatures, jump_precision, held.edge(found[:, :-1], tuning.tail)
    )
    bands = set_bands(held, signatures, np.array(precisions[1:]), np.array(edges))

    whitening, dynamics = fit_dynamics(held, wander, _predictable(rows, pacing.regular >= 2))
    network = runnable(weights)
    outputs = network(fitted.scaled * weights.scale + weights.center)
    statistics = np.column_stack([outputs.t2, outputs.q, energies[0], energies[-1], dynamics])
    limits, usual = set_limits(held, statistics, bands[0])

    curvature = np.var(fitted.scaled - fitted.linearised, axis=0) * np.abs(beyond_inputs[inputs])
    strictness = norm.isf(tuning.tail * false_alarms / Recipe.false_alarms) / norm.isf(tuning.tail)
    tensors = Tensors(
        precisions=np.array(precisions),
        bands=strictness * bands,
        jump_precision=jump_precision,
        jump_band=strictness * jump_band,
        widening=set_widening(held, signatures, precisions[2], bands[-1], fitted.swings, curvature),
        dynamics_whitening=whitening,
        operating_axes=axes,
        beyond_inputs=beyond_inputs,
        beyond_bottleneck=beyond_bottleneck,
        corrections=corrections,
        limits=usual + strictness**2 * (limits - usual),
        usual=usual,
    )
    return Calibration(
        Model(msgspec.structs.replace(card, twins=twins), network, tensors), statistics
    )


def _operating_axes(through_bottleneck: Floats, covariance: Floats, most: int) -> Floats:
    """The main directions in which the bottleneck moves the readings, each of unit variance."""
    variances, axes = np.linalg.eigh(through_bottleneck.T @ covariance @ through_bottleneck)
    chosen = np.flatnonzero(variances > 1e-3)[::-1][:most]
    found: Floats = through_bottleneck @ axes[:, chosen] / np.sqrt(variances[chosen])
    return found


def _youth(card: Card, rows: int) -> float:
    # With no times, a long memory stands for a day.
    days = rows * card.step / 86400 if card.step else rows / card.memories[-1]
    return min(card.tuning.seasoned_days / days, card.tuning.most_youth)


def _predictable(rows: Rows, regular: Flags) -> Flags:
    """Estimates move unlike readings, so they are used only where whole rows are scarce."""
    whole = ~np.isnan(rows.readings).any(axis=1)
    whole &= np.roll(whole, 1) & np.roll(whole, 2)
    return regular & whole if whole.mean() > 1 / 3 else regular
