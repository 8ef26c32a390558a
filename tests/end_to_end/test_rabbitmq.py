"""RabbitMQ, which turns the dots in topics into levels and keeps a session for only a day."""

import os
import tomllib
from pathlib import Path

import pytest

import support
import telemetry
from brokers import Site, queued
from conftest import unavailable
from rabbitmq import rabbitmq
from support import eventually
from turbinewatch.inputs.live.formats.sparkplug_schema import Payload


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    prefix = Path(os.environ.get("TURBINEWATCH_RABBITMQ", "/nonexistent")).resolve()
    if not (prefix / "bin/rabbitmq-server").exists():
        unavailable("conda-forge's rabbitmq-server: set TURBINEWATCH_RABBITMQ to its prefix")
    # The user `confined` may subscribe to these filters, as RabbitMQ writes them, and no others.
    read = r"^(spBv1\.0\.#|plant\.\*\.telemetry)$"
    everything = {"vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}
    definitions = {
        "vhosts": [{"name": "/"}],
        "users": [{"name": user, "password": user, "tags": []} for user in ("guest", "confined")],
        "permissions": [everything | {"user": user} for user in ("guest", "confined")],
        "topic_permissions": [
            {"user": "confined", "vhost": "/", "exchange": "amq.topic", "write": "", "read": read}
        ],
    }
    with rabbitmq(prefix, tmp_path_factory.mktemp("rabbitmq"), definitions) as url:
        yield url


@pytest.fixture
def site(tmp_path, model_file, later):
    return Site(tmp_path, model_file, later(3, 2))


def dotted_sparkplug(history):
    birth = "spBv1.0/site.a/NBIRTH/edge.1", Payload(seq=255).SerializeToString()
    return [birth] + [
        (topic.replace("site", "site.a").replace("edge/gt", "edge.1/gt."), payload)
        for topic, payload in telemetry.messages(history, "Sparkplug B")
    ]


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_assets_with_dots_in_their_names_are_watched_and_queued_for(site, broker, version):
    keys = {"broker": broker, "topic": f"v{version}/{{asset}}/telemetry", "mqtt_version": version}
    with site.daemon(**keys) as daemon:
        telemetry.publish(broker, site.messages("gt1", f"v{version}/gt.1/telemetry"))
        daemon.wait_for_samples(3)
    telemetry.publish(broker, site.messages("gt2", f"v{version}/10.0.0.7/telemetry"))
    with site.daemon(**keys) as daemon:
        daemon.wait_for_samples(3)
        assert {key["asset"] for key, _ in daemon.series("alarm")} == {"gt.1", "10.0.0.7"}
        assert daemon.value("source_session_present") == 1


def test_one_tag_a_topic_with_dots_in_both_names(site, broker):
    tags = telemetry.messages(site.history, telemetry.TAGS)
    dotted = [(t.replace("gt1", "gt.1").replace("speed", "shaft.rpm"), p) for t, p in tags]
    keys = {"topic": "plant/{asset}/{sensor}", "tags": {"shaft.rpm": "speed"}, "assets": ["gt.1"]}
    with site.daemon(broker=broker, **keys) as daemon:
        telemetry.publish(broker, dotted)
        daemon.wait_for_samples(6)
        assert {key["asset"] for key, _ in daemon.series("alarm")} == {"gt.1", "gt2"}
        assert (daemon.value("messages_rejected_total"), daemon.series("sensor_fault")) == (0, [])


def test_sparkplug_is_found_by_a_probe_and_read_across_a_restart(site, broker, tmp_path):
    messages, log = dotted_sparkplug(site.history), tmp_path / "probe.log"
    probe = [*support.COMMAND, "probe", "--broker", broker, "--duration", "0.5s"]
    with support.running(probe, log) as process:
        # At QoS 1, a message on its way to the departing probe may never be acknowledged.
        eventually(lambda: telemetry.publish(broker, messages, 0) or process.poll() is not None)
    assert "assets (2): gt.1, gt.2" in log.read_text()
    topic = tomllib.loads(log.read_text()[log.read_text().index("# Heard") :])["topic"]
    for part, samples in (messages[:3], 2), (messages[3:], 4):
        with site.daemon(broker=broker, topic=topic) as daemon:
            telemetry.publish(broker, part, qos=0)
            daemon.wait_for_samples(samples)
            assert {key["asset"] for key, _ in daemon.series("alarm")} == {"gt.1", "gt.2"}


def test_hanging_up_over_extra_filters_costs_nothing_else(site, broker, tmp_path):
    (tmp_path / "password").write_text("confined")
    login = {"username": "confined", "password_file": "password"}
    sources = [{"topic": "spBv1.0/#"}, {"topic": "plant/{asset}/telemetry"}]
    with site.daemon(broker=broker, sources=sources, **login) as daemon:
        eventually(lambda: daemon.log.count("session resumed") == 2)
        telemetry.publish(broker, dotted_sparkplug(site.history) + telemetry.messages(site.history))
        daemon.wait_for_samples(12)
        assert daemon.log.count("refused $sparkplug/certificates/spBv1.0/#") == 1
        assert "hangs up over plant/*.*" in daemon.log


def test_the_shorter_session_is_shown_and_an_old_filter_with_dots_is_dropped(site, broker):
    keys = {"broker": broker, "client_id": "watcher"}
    with site.daemon(topic="old.1/{asset}", **keys) as daemon:
        assert daemon.value("source_session_expiry_seconds") == 86400
        assert "kept for 1 d" in daemon.log
        assert "keeps messages for only" not in daemon.log + support.fetch(daemon.url)
        site.reload(daemon, topic="new.1/{asset}", **keys)
        eventually(lambda: not site.sql("SELECT 1 FROM journal WHERE instr(entry, 'old.1')"))
    topics = ["old.1/a", "old.1/a.b", "new.1/a", "new.1/a.b"]
    assert queued(broker, "watcher", topics) == ["new/1/a", "new/1/a/b"]
