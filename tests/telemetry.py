"""The same history as messages in each format, and a publisher for them."""

import json
import os
import subprocess
import sys
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from bench import T
from support import eventually
from turbinewatch.inputs.live.decoder import Decoder
from turbinewatch.inputs.live.formats.sparkplug_schema import Payload
from turbinewatch.inputs.live.source import Source
from turbinewatch_training.benchmarks.speed import payloads

# `make test` installs pysparkplug here, apart, because it needs an old paho.
PEERS = Path(sys.prefix, "peers")
TAGS = "One dated tag a topic"


def messages(history, form="JSON"):
    return payloads.messages(history, form)


def sparkplug(specifications):
    """Payloads from pysparkplug. Each specification is a class's name and its arguments."""
    done = subprocess.run(
        [sys.executable, "-S", Path(__file__).with_name("sparkplug_peer.py")],
        input=json.dumps(specifications),
        env=os.environ | {"PYTHONPATH": str(PEERS)},
        capture_output=True,
        text=True,
        check=True,
    )
    return [bytes.fromhex(line) for line in done.stdout.splitlines()]


def sparkplug_messages(history):
    """Births with names and aliases, then data by alias alone."""
    number = {"name": "bdSeq", "datatype": "INT64", "value": 0}
    topics, born = ["spBv1.0/site/NBIRTH/edge"], set()
    specifications = [("NBirth", {"timestamp": 1, "seq": 0, "metrics": [number]})]
    for asset, time, values in payloads.samples(history):
        first = history.assets.index(asset) * len(values)
        metrics = [
            {"alias": alias, "name": None if asset in born else name, "value": value}
            for alias, (name, value) in enumerate(values.items(), first)
        ]
        kind = "DData" if asset in born else "DBirth"
        born.add(asset)
        header = {"timestamp": int(time * 1e3), "seq": len(topics) % 256}
        specifications.append((kind, header | {"metrics": metrics}))
        topics.append(f"spBv1.0/site/{kind.upper()}/edge/{asset}")
    return list(zip(topics, sparkplug(specifications), strict=True))


class SparkplugHost:
    """A decoder that hears one node's device. Times are seconds after T."""

    def __init__(self, saved=None, **source):
        self.node, self.seq, self.sent, self.published = "edge", 0, [], []
        self.saved, self._source = saved or {}, source
        self.decoder = Decoder(
            Source(topic="spBv1.0/#", **source), lambda topic, _: self.published.append(topic)
        )
        if saved:
            self.decoder.restore_births(list(saved.values()))

    def restarted(self):
        saved = self.saved | self.decoder.changed_births(with_habits=True)
        host = SparkplugHost({path: node for path, node in saved.items() if node}, **self._source)
        host.seq = self.seq
        return host

    def send(self, kind, sent, metrics, prefix=""):
        topic = f"{prefix}spBv1.0/site/{kind}/{self.node}" + "/wt3" * kind.startswith("D")
        payload = Payload(timestamp=(T + sent) * 1000, seq=self.seq % 256, metrics=metrics)
        self.seq += 1
        self.sent.append((topic, payload.SerializeToString()))
        return self.decoder(*self.sent[-1]).readings

    def birth(self, sent, values, stamped=None, prefix=""):
        metrics = [
            {"name": name.encode(), "datatype": 9} | _float(alias, value, stamped)
            for alias, (name, value) in enumerate(values.items())
        ]
        return self.send("DBIRTH", sent, metrics, prefix)

    def data(self, sent, values, stamped=None, **fields):
        metrics = [_float(alias, value, stamped) | fields for alias, value in values.items()]
        return self.send("DDATA", sent, metrics)


def _float(alias, value, stamped):
    stamp = None if stamped is None else (T + stamped) * 1000
    return {"alias": alias, "float_value": value, "timestamp": stamp}


def publish(broker, outgoing, qos=1, retain=False, prepare=lambda client: None):
    host, port = broker.split("//")[1].split(":")
    client = Client(CallbackAPIVersion.VERSION2)
    prepare(client)
    client.connect(host, int(port))
    client.loop_start()
    # RabbitMQ drops what a client sent if it hangs up before it was accepted.
    eventually(client.is_connected)
    for count, (topic, payload) in enumerate(outgoing, 1):
        sent = client.publish(topic, payload, qos, retain)
        if count % 500 == 0:
            sent.wait_for_publish(60)
    sent.wait_for_publish(60)
    client.disconnect()
    client.loop_stop()
