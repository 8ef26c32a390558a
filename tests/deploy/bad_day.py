"""One run of the whole stack, on simulated data, in which everything goes wrong in turn."""

import json
import resource
import shutil
import signal
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
from paho.mqtt import publish

import support
from deploy import stack
from turbinewatch.simulation.plant import Fault

WORN = 'Süd "1" \\ O\'Neil (a|b) {{x}} $1'
SILENT = [f"silent{number}" for number in range(20)]
DEAD_SENSOR = "stator_temp"


class BadDay:
    def __init__(self, prometheus, messages):
        self.prometheus, self.messages = prometheus, messages
        # When each part of the day ended, and how many messages had been sent by then.
        self.times, self.sent = {}, {}

    def mark(self, name, moment):
        self.times[name], self.sent[name] = moment, len(self.messages)

    def last_scrape(self):
        """The time of a scrape that succeeded: on a busy machine, some do not."""
        return self.wait_for("max(timestamp(turbinewatch_mqtt_connected))")[0][1]

    def told(self, name, after=None, until=None):
        """The messages about one kind of alert, between two marks."""
        messages = self.messages[self.sent.get(after) : self.sent.get(until)]
        return [m for m in messages if m["groupLabels"]["alertname"] == f"Turbinewatch{name}"]

    def firing(self, name, after=None, until=None):
        alerts = [alert for message in self.told(name, after, until) for alert in message["alerts"]]
        return [alert for alert in alerts if alert["status"] == "firing"]

    def assets(self, name, after=None, until=None):
        return {alert["labels"]["asset"] for alert in self.firing(name, after, until)}

    def wait_for(self, expression):
        return support.eventually(lambda: self.prometheus.query(expression))


@contextmanager
def play(program, folder, model_file, later):
    address, port = f"127.0.0.1:{support.free_port()}", support.free_port()
    model, config = folder / "model.onnx", folder / "turbinewatch.toml"
    shutil.copy(model_file, model)
    config.write_text("no_data_after = '1h'")

    def recent(*arguments, **options):
        return up_to_now(later(*arguments, **options))

    def daemon(*more, at=address):
        flags = ["--model", model, "--broker", f"mqtt://127.0.0.1:{port}", *more]
        return support.daemon(folder, *flags, ready=False, address=at)

    with (
        stack.webhook() as (receiver, messages),
        stack.alertmanager(program("prometheus-alertmanager"), folder, receiver) as alerts_to,
        # The daemon is scraped under two names, so that every query meets replicas.
        stack.prometheus(program("prometheus"), folder, [address] * 2, alerts_to) as prometheus,
        ExitStack() as broker,
    ):
        day = BadDay(prometheus, messages)
        day.mark("start", time.time())
        support.eventually(lambda: day.firing("DaemonDown"))
        for starts in range(1, 5):
            with daemon():
                day.wait_for(f"changes(process_start_time_seconds[1h]) == {starts - 1}")

        # Their last samples are from long ago, so they are overdue as soon as the daemon restarts.
        # Prometheus does not see this daemon, for which they are behind.
        with support.mosquitto(program("mosquitto"), folder, port), daemon(at=None) as running:
            support.eventually(lambda: support.fetch(f"{running.url}/readyz"))
            _send(port, [message for name in SILENT for message in _payloads(name, later(1))])
            running.wait_for_samples(len(SILENT))

        with daemon("--config", config) as running:
            day.wait_for("turbinewatch_mqtt_connected == 0")
            broker.enter_context(support.mosquitto(program("mosquitto"), folder, port))
            support.eventually(lambda: support.fetch(f"{running.url}/readyz"))
            _send(port, _payloads("late", later(50)))
            _publish_fleet(day, port, recent)
            _break_model_and_disk(day, running, model, port, recent)
            _send_rubbish_until_all_is_told(day, port)
            day.mark("faults", day.last_scrape())

            broker.close()
            support.eventually(lambda: day.firing("BrokerLost", "faults"))
            # Longer than the rule for silent assets and Alertmanager together can wait.
            no_data = 'turbinewatch_state{asset="healthy", state="no_data"}'
            day.wait_for(stack.hastened(f"min_over_time({no_data}[21m]) == 1"))
            day.mark("broker outage", day.last_scrape())

        support.eventually(lambda: day.firing("DaemonDown", "broker outage"))
        day.wait_for(stack.hastened("absent_over_time(turbinewatch_alarm[11m])"))
        day.mark("daemon outage", time.time())
        day.messages = list(messages)
        yield day


def up_to_now(history):
    return replace(history, times=history.times - history.times.max() + int(time.time()))


def _send(port, payloads):
    messages = [(f"plant/{asset}/telemetry", payload, 1) for asset, payload in payloads]
    publish.multiple(messages, "127.0.0.1", port)


def _payloads(asset, history, missing=()):
    rows = zip(history.times.tolist(), history.readings.astype(np.float64).tolist(), strict=True)
    for moment, readings in rows:
        sample = dict(zip(history.sensors, readings, strict=True)) | dict.fromkeys(missing)
        yield asset, json.dumps({"timestamp": moment} | sample)


def _publish_fleet(day, port, recent):
    healthy = recent(50)
    _send(port, _payloads("healthy", healthy))
    _send(port, _payloads("degraded", healthy, missing=healthy.sensors[20:]))
    _send(port, _payloads("brief", recent(900, faults=[Fault("sensor_drift", 0, range(50, 80))])))
    wearing = recent(150, faults=[Fault("bearing_wear", 0, range(50, 150))])
    payloads = list(_payloads(WORN, wearing, missing=[DEAD_SENSOR]))
    # In parts, so that Prometheus sees the top sensors change.
    for start, end in (0, 15), (15, 30), (30, 45), (45, 150):
        _send(port, payloads[start:end])
        newest = f"turbinewatch_last_sample_timestamp_seconds{{asset=`{WORN}`}}"
        day.wait_for(f"{newest} == {wearing.times[end - 1]}")


def _break_model_and_disk(day, daemon, model, port, recent):
    model.unlink()
    model.write_text("not a model")
    daemon.process.send_signal(signal.SIGHUP)
    day.wait_for("turbinewatch_reload_successful == 0")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, 0))
    _send(port, _payloads("new", recent(2)))


def _send_rubbish_until_all_is_told(day, port):
    kinds = ["Degraded", "SensorFault", "MessagesRejected", "ReloadFailed", "AlarmLogUnwritable"]

    def all_is_told():
        _send(port, [("stranger", "rubbish")])
        return (
            all(day.firing(kind) for kind in kinds)
            and day.assets("Alarm") >= {WORN, "brief"}
            and day.assets("NoData") >= set(SILENT)
        )

    support.eventually(all_is_told)
