import json
from contextlib import ExitStack
from dataclasses import replace

import support
import telemetry
from deploy import stack
from deploy.bad_day import up_to_now
from support import eventually
from turbinewatch.simulation.plant import Fault


def test_a_split_fleet_and_a_killed_replica_page_each_alarm_once(
    later, model_file, broker, program, tmp_path
):
    faults = [Fault("bearing_wear", 0, range(20, 300)), Fault("bearing_wear", 1, range(170, 300))]
    history = replace(up_to_now(later(300, 3, faults)), assets=["north/a", "north/b", "south/c"])

    def publish(rows):
        messages = [
            (f"{asset}/telemetry", json.dumps({"timestamp": time} | values).encode())
            for asset, time, values in telemetry.payloads.samples(rows)
        ]
        telemetry.publish(broker, messages)

    with ExitStack() as running:
        daemons = []
        for number, site in enumerate(["north", "north", "south"]):
            (folder := tmp_path / str(number)).mkdir()
            flags = "--model", model_file, "--broker", broker, f"--topic={site}/{{asset}}/telemetry"
            daemons.append(running.enter_context(support.daemon(folder, *flags)))
        receiver, told = running.enter_context(stack.webhook())
        alertmanager = stack.alertmanager(program("prometheus-alertmanager"), tmp_path, receiver)
        targets = [daemon.address for daemon in daemons]
        running.enter_context(
            stack.prometheus(
                program("prometheus"), tmp_path, targets, running.enter_context(alertmanager)
            )
        )

        def paged(name):
            alerts = [alert for message in told for alert in message["alerts"]]
            return [
                (alert["labels"].get("asset"), alert["status"])
                for alert in alerts
                if alert["labels"]["alertname"] == f"Turbinewatch{name}"
            ]

        publish(history[:450])
        eventually(lambda: paged("Alarm"))
        daemons[0].process.kill()
        publish(history[450:])
        eventually(lambda: paged("DaemonDown") and ("b", "firing") in paged("Alarm"))
        assert paged("Alarm") == [("a", "firing"), ("b", "firing")]
        assert paged("NoData") == []
        assert [daemon.value("samples_scored_total") for daemon in daemons[1:]] == [600, 300]
