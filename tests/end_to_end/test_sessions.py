"""What the daemon leaves on a real Mosquitto, and what it makes of the broker's answers."""

import hashlib
import json
from contextlib import closing
from pathlib import Path
from subprocess import run
from types import SimpleNamespace

import pytest

import support
import telemetry
from brokers import Site, queued
from conftest import unavailable
from support import eventually, turbinewatch
from turbinewatch.inputs.live.answers import Answers
from turbinewatch.inputs.live.session import Session
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.subscription import Subscription
from turbinewatch.inputs.live.topic import CERTIFICATES

NORTH, SOUTH, BOTH = "north/{asset}", "south/{asset}", "+/{asset}"
OPEN = "allow_anonymous true\n"


@pytest.fixture
def site(tmp_path, model_file, later):
    return Site(tmp_path, model_file, later(3, 2))


@pytest.fixture
def mosquitto(program, tmp_path):
    def start(port=None, settings=OPEN):
        return support.mosquitto(program("mosquitto"), tmp_path, port, settings)

    return start


def publish_both(site, broker):
    telemetry.publish(broker, site.messages("gt1", "north/gt1") + site.messages("gt2", "south/gt2"))


def wait_for_ending(daemon):
    eventually(lambda: "ended the session" in daemon.log)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_reload_to_another_topic_ends_the_old_session(site, broker, version):
    with site.daemon(broker=broker, topic=NORTH, mqtt_version=version) as daemon:
        (old,) = site.client_ids()
        site.reload(daemon, broker=broker, topic=SOUTH, mqtt_version=version)
        wait_for_ending(daemon)
    assert queued(broker, old) is None
    assert old not in site.client_ids()


@pytest.mark.parametrize("named", [{}, {"client_id": "watcher"}])
def test_a_narrower_topic_keeps_its_queue_and_drops_the_old_filter(site, broker, named):
    with site.daemon(broker=broker, topic=BOTH, **named):
        pass
    publish_both(site, broker)
    with site.daemon(broker=broker, topic=NORTH, **named) as daemon:
        daemon.wait_for_samples(3)
        eventually(lambda: not site.sql("SELECT 1 FROM journal WHERE instr(entry, '\"+/+\"')"))
        assert (daemon.state("gt2"), daemon.value("messages_rejected_total")) == (None, 0)
    (session,) = site.client_ids()
    assert queued(broker, session, ["north/a", "south/a"]) == ["north/a"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param([{"topic": BOTH}], [{"topic": NORTH}, {"topic": SOUTH}], id="split"),
        pytest.param([{"topic": NORTH}, {"topic": SOUTH}], [{"topic": BOTH}], id="merged"),
        pytest.param([{"topic": BOTH}], [{"topic": BOTH, "client_id": "watcher"}], id="named"),
    ],
)
def test_nothing_queued_is_lost_when_sources_are_rearranged(site, broker, before, after):
    with site.daemon(broker=broker, sources=before):
        old = site.client_ids()
    publish_both(site, broker)
    with site.daemon(broker=broker, sources=after) as daemon:
        daemon.wait_for_samples(6)
        eventually(lambda: len(site.client_ids()) == len(after))
    assert all(queued(broker, gone) is None for gone in set(old) - set(site.client_ids()))


def test_a_former_broker_that_is_down_is_tried_until_it_is_back(site, broker, mosquitto, tmp_path):
    port = support.free_port()
    lasting = f"{OPEN}persistence true\npersistence_location {tmp_path}/"
    with mosquitto(port, lasting) as former, site.daemon(broker=former, topic=NORTH):
        (old,) = site.client_ids()
    with site.daemon(broker=broker, topic=SOUTH) as daemon:
        eventually(lambda: "cannot connect" in daemon.log)
    with site.daemon(broker=broker, topic=SOUTH) as daemon:
        eventually(lambda: "cannot connect" in daemon.log)
        assert daemon.value("mqtt_connected") == 1
        with mosquitto(port, lasting):
            wait_for_ending(daemon)
            assert queued(former, old) is None


@pytest.mark.parametrize("by_reload", [False, True])
def test_a_former_broker_is_sent_no_login(site, broker, mosquitto, program, tmp_path, by_reload):
    login, users = ("watcher", "correct horse"), tmp_path / "users"
    run([program("mosquitto_passwd"), "-b", "-c", users, *login], check=True)
    (tmp_path / "password").write_text(login[1])
    keys = {"username": login[0], "password_file": "password"}
    with mosquitto(settings=f"password_file {users}") as former:
        with site.daemon(broker=former, topic=NORTH, **keys) as daemon:
            (old,) = site.client_ids()
            if by_reload:
                site.reload(daemon, broker=broker, topic=SOUTH, **keys)
                wait_for_ending(daemon)
        if not by_reload:
            with site.daemon(broker=broker, topic=SOUTH, **keys) as daemon:
                assert "left to expire" in daemon.log
        assert (tmp_path / "mosquitto.log").read_text().count(f" as {old} ") == 1
        assert queued(former, old, login=login) == (None if by_reload else [])
    assert not any(login[1].encode() in file.read_bytes() for file in tmp_path.glob("state/*"))


def test_a_named_session_survives_another_spelling_of_its_broker(site, broker):
    with site.daemon(broker=broker, topic=BOTH, client_id="watcher"):
        pass
    publish_both(site, broker)
    respelt = broker.replace("127.0.0.1", "localhost")
    with site.daemon(broker=respelt, topic=BOTH, client_id="watcher") as daemon:
        daemon.wait_for_samples(6)
        eventually(lambda: site.client_ids() == ["watcher"])
        assert daemon.log.count("subscribed to") == 1
    assert queued(broker, "watcher", ["north/a"]) == ["north/a"]


@pytest.mark.parametrize("record", [None, b'[{"broker": "?://"}]'])
def test_an_earlier_releases_session_is_carried_on_as_is_one_with_a_damaged_record(
    site, broker, record
):
    with site.daemon(broker=broker, topic=BOTH):
        ((identity,),) = site.sql("SELECT name FROM identity")
    seed = f"{identity}{broker.removeprefix('mqtt://')} {BOTH}"
    assert site.client_ids() == [f"turbinewatch{hashlib.sha256(seed.encode()).hexdigest()[:11]}"]
    site.sql("DELETE FROM journal WHERE fleet = 'kept/sessions'")
    if record:
        site.sql("INSERT INTO journal VALUES (NULL, 'kept/sessions', ?)", record)
    publish_both(site, broker)
    with site.daemon(broker=broker, topic=BOTH) as daemon:
        daemon.wait_for_samples(6)
        assert daemon.value("source_session_present") == 1


def test_a_session_that_the_broker_lost_is_shown_and_a_first_one_is_not(site, mosquitto):
    port, banner = support.free_port(), "had lost this daemon"
    with mosquitto(port) as broker, site.daemon(broker=broker) as daemon:
        assert "QoS 1, new session, kept for 7 d" in daemon.log
        assert daemon.value("source_session_expiry_seconds") == 7 * 86400
        assert banner not in daemon.log + support.fetch(daemon.url)
    with mosquitto(port), site.daemon(broker=broker) as daemon:
        assert banner in daemon.log
        assert banner in support.fetch(daemon.url)


def test_a_lower_qos_is_shown_and_the_brokers_keepalive_is_kept(mosquitto):
    with mosquitto(settings=f"{OPEN}max_qos 0\nmax_keepalive 10") as broker:
        session = Session(client_id="watcher", topic=NORTH)
        with closing(Subscription(Source(broker=broker, topic=NORTH), session)) as subscription:
            subscription.open()
            assert (subscription.answers.qos, subscription._client.keepalive) == (0, 10)
            (shortfall,) = subscription.answers.shortfalls
            assert "only QoS 0" in shortfall


def test_a_session_too_short_for_a_reboot_is_a_shortfall():
    answers = Answers("broker", Session(client_id="watcher"))
    answers.connected(False, SimpleNamespace(SessionExpiryInterval=120), is_modern=True)
    (shortfall,) = answers.shortfalls
    assert "for only 2 min" in shortfall


@pytest.fixture
def sparkplug(later):
    """One birth for each of two assets, and then their data."""
    return telemetry.messages(later(5, 2), "Sparkplug B")


def test_sparkplug_is_read_after_a_kill_a_stop_and_a_change_of_topic(site, broker, sparkplug):
    keys = {"broker": broker, "topic": "spBv1.0/#"}
    with site.daemon(**keys) as daemon:
        telemetry.publish(broker, sparkplug[:2], qos=0)
        eventually(lambda: site.sql("SELECT 1 FROM journal WHERE fleet GLOB 'kept/sparkplug*'"))
        daemon.process.kill()
    with site.daemon(**keys) as daemon:
        telemetry.publish(broker, sparkplug[2:4], qos=0)
        daemon.wait_for_samples(2)
    with site.daemon(**keys) as daemon:
        telemetry.publish(broker, sparkplug[6:8], qos=0)
        daemon.wait_for_samples(2)
        site.reload(daemon, broker=broker, topic="spBv1.0/site/#")
        telemetry.publish(broker, sparkplug[8:], qos=0)
        daemon.wait_for_samples(4)
        assert daemon.value("messages_rejected_total") == 0
        assert len(site.sql("SELECT 1 FROM journal WHERE fleet GLOB 'kept/sparkplug*'")) == 1


def test_a_brokers_copies_of_births_serve_run_probe_and_record(site, broker, sparkplug, tmp_path):
    copies = [(CERTIFICATES + topic, payload) for topic, payload in sparkplug[:2]]
    telemetry.publish(broker, copies, retain=True)
    probed = turbinewatch("probe", "--broker", broker, "--duration", "0.3s").stdout
    assert "assets (2): gt1, gt2" in probed
    path, log = tmp_path / "history.csv", tmp_path / "record.log"
    record = [*support.COMMAND, "record", "--broker", broker, "--topic", "spBv1.0/#", "-o", path]
    with site.daemon(broker=broker, topic="spBv1.0/#") as daemon, support.running(record, log):
        eventually(lambda: daemon.value("messages_rejected_total", reason="retained") == 2)
        assert (daemon.value("samples_scored_total"), daemon.series("state")) == (0, [])
        eventually(lambda: "subscribed" in log.read_text())
        telemetry.publish(broker, sparkplug[2:])
        daemon.wait_for_samples(8)
        eventually(lambda: path.read_text().count(",gt") == 8)


def test_a_refusal_of_the_copies_costs_nothing_else(site, mosquitto, sparkplug, tmp_path):
    plugins = list(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"))
    rule = {"acltype": "subscribePattern", "topic": "spBv1.0/#", "allow": True}
    access = {
        "defaultACLAccess": {"publishClientSend": True, "publishClientReceive": True},
        "roles": [{"rolename": "telemetry", "acls": [rule]}],
        "groups": [{"groupname": "all", "roles": [{"rolename": "telemetry"}]}],
        "anonymousGroup": "all",
    }
    (rules := tmp_path / "access.json").write_text(json.dumps(access))
    plugin = plugins[0] if plugins else unavailable("Mosquitto's dynamic security plug-in")
    with (
        mosquitto(settings=f"{OPEN}plugin {plugin}\nplugin_opt_config_file {rules}") as broker,
        site.daemon(broker=broker, topic="spBv1.0/#") as daemon,
    ):
        telemetry.publish(broker, sparkplug)
        daemon.wait_for_samples(10)
        assert f"refused {CERTIFICATES}" in daemon.log
