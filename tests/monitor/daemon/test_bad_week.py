"""A plant's bad week against the daemon's core, with both promises checked throughout."""

import random
from dataclasses import dataclass, field

import pytest

from core import payloads, tags
from histories import DAY_ROWS, column, fit
from turbinewatch.engine.states import State
from turbinewatch.simulation.plant import simulate

STEP, ROWS = 600.0, 7 * DAY_ROWS
# Three missed samples, and the clock skew that is allowed.
RECENT = 3 * STEP + 600
JUNK = b"{", b"", b"<html>", b'{"renamed": 1}', b'{"timestamp": "soon", "speed": 1}'
FAULTY_SENSORS = {"bearing_temp_1": 6, "vibration_3": 1.5, "lube_oil_pressure": -0.3, "nox": 12}
STEPS_TO_ALARM = 30
SAME_SEASON = 1_704_067_200.0 + 20 * 86400


@dataclass
class Gateway:
    """One asset's sender, and what the test knows that it has delivered."""

    rows: object
    encode: object
    chance: random.Random
    shift: float = 0.0
    trouble: str = ""
    rows_left: int = 0
    stored: list = field(default_factory=list)
    sent: list = field(default_factory=list)
    # When each new, usable sample arrived, and its own time.
    delivered: list = field(default_factory=list)
    delivered_rows: set = field(default_factory=set)

    def messages(self, row):
        chance, now = self.chance, self.rows.times[row]
        if self.rows_left == 0 and chance.random() < 0.04:
            self.trouble = chance.choice(["outage", "forwarded", "junk", "stuck", "clock", "swap"])
            self.rows_left = chance.choice([1, 3, 10, 40])
            if self.trouble == "clock":
                self.shift = chance.choice([0, 0, 0, -3600, -3500, -6 * 86400, 60 - now, 300])
        trouble = self.trouble if self.rows_left else ""
        self.rows_left -= bool(self.rows_left)
        shift = self.shift + chance.choices([0, 540, -540, 1e6], [200, 1, 1, 1])[0]
        shift = max(shift, -now)
        if trouble in ("forwarded", "swap"):
            self.stored.append((row, shift))
            self.rows_left *= trouble != "swap"
        if trouble in ("outage", "forwarded", "swap"):
            return []
        if trouble == "junk":
            (topic, _), *_ = self.encode(self.rows[:1])
            return [(topic, chance.choice(JUNK))]
        if trouble == "stuck" and self.sent:
            last = self.sent[-1][0]
            return self.encode(self.rows[last : last + 1], now + shift - self.rows.times[last])
        new, self.stored = [(row, shift), *self.stored], []
        again = self.sent[-chance.choice([1, 5, 50]) :] if chance.random() < 0.05 else []
        for each, its_shift in new:
            if its_shift < 600:
                self.sent.append((each, its_shift))
                self.delivered.append((now, self.rows.times[each] + its_shift))
                self.delivered_rows.add(each)
        return [m for each, by in again + new for m in self.encode(self.rows[each : each + 1], by)]

    def has_fresh_sample(self, now):
        return any(now - at <= RECENT and now - own <= RECENT for at, own in self.delivered[-99:])


@pytest.fixture(scope="module")
def other_model(later):
    return fit(later(4000, 4, seed=3)).model


@pytest.mark.parametrize(
    ("seed", "encode", "per_step"),
    [(0, payloads, 1), (1, payloads, 1), (43, payloads, 1), (2, tags, 1), (3, payloads, 5)],
)
def test_never_normal_while_blind_and_no_lasting_fault_without_its_alarm(
    start, model, other_model, seed, encode, per_step
):
    chance = random.Random(seed)
    history = simulate(ROWS, 3, STEP / per_step, SAME_SEASON, stops=False, seed=seed)
    gateways, faults = {}, {}
    for slot, name in enumerate(history.assets):
        rows = history[history.slots == slot]
        if slot:
            sensor, onset = chance.choice([*FAULTY_SENSORS]), chance.randrange(100, ROWS - 300)
            column(rows, sensor)[onset:] += FAULTY_SENSORS[sensor]
            faults[name] = sensor, onset
        gateways[name] = Gateway(rows, encode, random.Random(chance.random()))
    topic = "plant/{asset}/" + ("{sensor}" if encode is tags else "telemetry")
    models = {"fleet": model, "other": other_model}
    core = start(history, models, topic=topic, assets=[*gateways, "spare"])
    queued, broker_is_back, rows_normal = [], 0, 0

    for row, now in enumerate(history.times[::3]):
        queued += [message for each in gateways.values() for message in each.messages(row)]
        match chance.choices(["", "restart", "ignore", "deploy", "broker"], [200, 2, 1, 1, 1])[0]:
            case "restart":
                core.restart()
            case "ignore":
                core.reload(ignore_assets=chance.choice([[], ["spare"]]))
            case "deploy":
                core.reload(asset_models=chance.choice([{}, {"gt1": "other"}, {"gt3": "other"}]))
            case "broker":
                broker_is_back = row + chance.choice([1, 20])
        core.is_connected = row >= broker_is_back
        core.receive(queued * core.is_connected, at=now + 1)
        if encode is tags:
            # Rows that lack a tag wait for it a little.
            core.wait(2)
        queued *= not core.is_connected

        for name, gateway in gateways.items():
            status = core.status(name)
            if status.state is State.NORMAL:
                rows_normal += 1
                assert core.is_connected
                assert gateway.has_fresh_sample(now), (row, name)
            else:
                assert status.cause, (row, name)
            sensor, onset = faults.get(name, ("", ROWS))
            faulty_rows = sum(each >= onset for each in gateway.delivered_rows)
            if not queued and faulty_rows >= STEPS_TO_ALARM * per_step:
                assert [alarm.sensor for alarm in status.alarms] == [sensor], (row, name)

    assert sorted((alarm.asset, alarm.sensor) for alarm in core.alarms) == [
        (name, sensor) for name, (sensor, _) in faults.items()
    ]
    # A monitor that never showed green would keep the first promise too.
    assert rows_normal > 100
