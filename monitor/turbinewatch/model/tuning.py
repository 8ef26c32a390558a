"""The numbers that tune detection, each with its reason. A model file carries its own copy.

Lengths of time are in steps unless named otherwise. A sensor's scale is its standard deviation.
"""

from msgspec import Struct


class Tuning(Struct, frozen=True):
    # Steps.

    # A feed with intervals of at least this share of a step is at the model's rate, with jitter.
    own_rate: float = 0.75
    # A faster feed is glimpsed this often in a step: four glimpses take half of one.
    glimpses: int = 8
    # Past this share of lost sensors, the estimates would rest mostly on each other.
    most_lost: float = 0.2
    # In scales. A code such as -9999 is taken for one only this far out, and no input is believed.
    sentinel_distance: float = 8.0
    # A reading is frozen after this many times its longest healthy flat run.
    frozen_after: float = 3.0
    # Fewer sensors than this may all stand still by chance, with no gateway repeating them.
    sensors_to_repeat: int = 4
    # However short the history's stops were, a night and a day off is nothing to report...
    least_usual_stop_seconds: float = 86400.0
    # ...nor is standing this long when the inputs call for running.
    least_usual_waste_seconds: float = 3 * 3600.0

    # Expected values.

    # A machine has few degrees of freedom. A wider bottleneck would copy a faulty sensor.
    widest_bottleneck: int = 4
    # Enough for a few control regimes, and quick to fit.
    hidden_units: int = 48
    # Each part of the history is judged by a fit to the others. Long parts show slow change.
    folds: int = 6
    # A more curved fit must bring the held-out error under this share, or it wins by chance.
    worthwhile_error: float = 0.95
    # A sensor with fewer independent swings than this has not shown its range.
    enough_swings: float = 20.0
    # A sensor whose slow movement the others explain less than this share of is an input.
    input_share: float = 0.5
    # Sensors this well correlated, and of one size, are twins such as three windings.
    twin_correlation: float = 0.9
    # A stretch of history this many times further out than is usual is an unmarked fault...
    unmarked_distance: float = 25.0
    # ...unless it comes back this often: then it is a way of running.
    recurring_episodes: int = 8
    # With fewer rows, a rare way of running cannot be told from a fault, and none is set aside.
    rows_to_screen: int = 800

    # Bands.

    # The shortest memory rides out a glitch. The longest averages out the daily cycle.
    short_memory: float = 4.0
    long_memory: float = 144.0
    long_memory_seconds: float = 86400.0
    # A history must hold a memory this many times to show how its mean varies.
    memories_in_history: float = 20.0
    # A band is at least this many standard errors...
    standard_errors: float = 3.2
    # ...and covers all held-out time but this share, which may be faults.
    tail: float = 0.001
    # That edge rests on the few worst events, so a long band need reach only this share of it.
    edge_share: float = 0.8
    # A shorter memory gets more chances to stray, so the edge grows by this power of their number.
    chances_power: float = 0.3
    # Standard errors grow more slowly, as they stand for noise, which has no long tail.
    errors_power: float = 0.2
    # More sensors than this give more chances too, and bands grow by this power of their number.
    usual_sensors: float = 9.0
    sensors_power: float = 0.25
    # This share of each residual's variance is its own, so that no relation is trusted blindly.
    independent_share: float = 0.05
    # In scales. No instrument holds better.
    least_error: float = 0.02
    # A history much shorter than this has not shown how far the machine drifts...
    seasoned_days: float = 50.0
    # ...but however short, it gets no more than this many times its own variance for that.
    most_youth: float = 3.0
    # In scales: drift to allow for in such a history, beside its own scatter.
    unseen_drift: float = 0.08
    # Outside the history, a slope on an input may be wrong by this share.
    slope_doubt: float = 0.2
    # And by this many times the variance of the sensor's curvature, as the curve goes on unseen.
    curve_doubt: float = 24.0
    # In scales: this far outside is not yet unfamiliar, as any input sets a record at times.
    record_margin: float = 0.25

    # Whole-machine charts.

    # Unsteadiness is a variance, which takes this many steps to measure.
    dynamics_memory: float = 24.0
    # A blamed sensor shakes what the network expects of the others, by up to this many times.
    side_effects: float = 1.5
    # The most that one step counts for, in distances from usual to the limit.
    dynamics_cap: float = 8.0
    # T2 and Q judge single rows, whose tails are long.
    row_headroom: float = 5.0
    # Next year is never quite like the history.
    shift_headroom: float = 1.5
    dynamics_headroom: float = 1.5
    # An edge this many times the 95th percentile comes of one wild sensor, or of faults.
    heaviest_tail: float = 6.0

    # Alarms.

    # In short bands: the most that one step counts for, so that a glitch cannot ring on.
    cap: float = 5.0
    # In short bands: a reading this far out would bend what the network expects of the others.
    bending: float = 3.8
    # In short bands: too far out for the noise of a raw sample.
    gross: float = 6.0
    # In short bands: a deviation that stays this large is urgent.
    urgent: float = 3.0
    # Under this share of its band a deviation has ended, and a sensor is not named.
    clearing: float = 0.5
    # An alarm ends after this long under this share of its bands, so that one problem is one alarm.
    quiet_seconds: float = 3 * 86400.0
    quiet: float = 0.7
    # Culprits must account for this share of a chart's excess, or the whole machine has moved.
    culprit_share: float = 0.75
    most_culprits: int = 3
    # And the first of them for this share by itself.
    first_share: float = 0.4
    # How much more a sudden change says about the culprit than a level, which includes old drift.
    onset_weight: float = 1.0

    # Corrections.

    # An unseen sister's bands are this many times wider for this many long memories.
    sister_room: float = 5.0
    sister_memories: float = 2.0
    # The change chart's limit is at least this many times its usual value, for their sake.
    sister_change: float = 8.0
    # A correction follows this many directions of the operating point.
    operating_axes: int = 6
    # An acceptance is fitted to about the last so many long memories: more than a daily cycle.
    acceptance_memories: float = 2.0
    # Keeps a correction flat along what hardly varied while it was fitted.
    slope_ridge: float = 0.02
    # In short bands. A deviation that scatters more about its fit is no new normal.
    acceptable_scatter: float = 0.4
