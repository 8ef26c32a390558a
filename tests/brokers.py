"""A daemon whose config changes, and a look at the sessions that it leaves on a broker."""

import signal
import sqlite3
from contextlib import closing, contextmanager

import tomli_w
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

import support
import telemetry
from support import eventually


class Site:
    """A config and a state folder, and three samples of each of two assets to publish."""

    def __init__(self, folder, model_file, history):
        self.folder, self.history = folder, history
        self._config, self._model = folder / "config.toml", str(model_file)

    def configure(self, **keys):
        self._config.write_text(tomli_w.dumps({"model": self._model} | keys))

    @contextmanager
    def daemon(self, ready=True, **keys):
        self.configure(**keys)
        (self.folder / "daemon.log").write_text("")
        with support.daemon(self.folder, "--config", self._config, ready=ready) as daemon:
            yield daemon

    def reload(self, daemon, **keys):
        before = daemon.log.count("reloaded")
        self.configure(**keys)
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: daemon.log.count("reloaded") > before)
        eventually(lambda: daemon.value("mqtt_connected"))

    def messages(self, asset, topic):
        own = self.history[self.history.slots == self.history.assets.index(asset)]
        return [(topic, payload) for _, payload in telemetry.messages(own)]

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.folder / "state/alarms.sqlite")) as database, database:
            return database.execute(statement, values).fetchall()

    def client_ids(self):
        listed = "SELECT value ->> 'client_id' FROM journal, json_each(CAST(entry AS TEXT))"
        return [row[0] for row in self.sql(f"{listed} WHERE fleet = 'kept/sessions'")]


def queued(broker, client_id, published=(), login=()):
    """Those of the `published` topics that a session takes in; None if there is no session."""
    client, present, topics = (
        Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5),
        [],
        [],
    )
    subscribed = []
    client.on_connect = lambda _c, _d, flags, *_: present.append(flags.session_present)
    client.on_subscribe = lambda *_: subscribed.append(True)
    client.on_message = lambda _c, _d, message: topics.append(message.topic)

    def log_in(client):
        if login:
            client.username_pw_set(*login)

    log_in(client)
    properties = Properties(PacketTypes.CONNECT)
    properties.SessionExpiryInterval = 60
    port = int(broker.rpartition(":")[2])
    client.connect("127.0.0.1", port, clean_start=False, properties=properties)
    client.subscribe("end", qos=1)
    client.loop_start()
    eventually(lambda: subscribed)
    telemetry.publish(broker, [(topic, b"") for topic in (*published, "end")], prepare=log_in)
    eventually(lambda: "end" in topics)
    client.disconnect()
    client.loop_stop()
    return topics[:-1] if present[0] else None
