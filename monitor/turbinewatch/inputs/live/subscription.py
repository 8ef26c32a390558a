"""One source's subscription: it connects, resubscribes and reconnects, and never blocks."""

import logging
import select
import ssl
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any

from paho.mqtt.client import MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from turbinewatch.errors import UserError
from turbinewatch.inputs.live.answers import Answers
from turbinewatch.inputs.live.filters import Filters
from turbinewatch.inputs.live.packets import BulkClient, Message
from turbinewatch.inputs.live.session import SESSION_SECONDS, Session
from turbinewatch.inputs.live.source import Source

log = logging.getLogger(__name__)

KEEPALIVE_SECONDS = 15
CONNECT_TIMEOUT_SECONDS = 5.0
RETRY_SECONDS = (0.1, 5.0)
MOST_IN_FLIGHT = 8192
# A batch costs about as much as a single sample, so samples gather for this long.
TICK_SECONDS = 0.08
_SMALLEST_WINDOW = 10


class Subscription:
    """The connection to one source's broker, kept up for as long as `read` is called."""

    def __init__(self, source: Source, session: Session | None = None, clean: bool = False) -> None:
        """With a `session`, the broker keeps messages while this program is away.

        A retired one is only read. With `clean`, the broker discards it.
        """
        self.source = source
        self.session = session or Session(topic=source.topic)
        self._clean = clean or session is None
        self.filters = Filters(self.session)
        self.answers = Answers(str(source.address), self.session)
        # Whether the broker has accepted the connection and answered about its filters.
        self.subscribed = False
        # Counts the connections: messages may have been missed before each.
        self.connections = 0
        # Why it is not subscribed, once that is known.
        self.trouble = ""
        # Whether the broker has more to send as soon as the last messages are acknowledged.
        self.pressed = False
        self._client: BulkClient | None = None
        self._connecting: Future[BulkClient] | None = None
        self._first_protocol = MQTTv311 if source.mqtt_version == "3.1.1" else MQTTv5
        self._protocol = self._first_protocol
        self._answer_due = 0.0
        self._answered = False
        self._refusal = ""
        self._retries = True
        self._retry_at, self._retry_delay = 0.0, RETRY_SECONDS[0]
        self._window = _SMALLEST_WINDOW

    def open(self) -> list[Message]:
        """For a person who is waiting: fail on the first trouble. Returns what came meanwhile."""
        messages = []
        self._retries = False
        while not (self.subscribed or self.trouble):
            time.sleep(0.01)
            messages += self.read()
        self._retries = True
        if self.trouble:
            raise UserError(f"broker {self.source.address}: {self.trouble}")
        return messages

    def read(self) -> list[Message]:
        """What has arrived. Call `acknowledge` when it is safely dealt with."""
        if (client := self._client or self._connect()) is None:
            return []
        messages = client.bulk.read_messages()
        # A broker sends only so many unacknowledged messages; the largest batch shows how many.
        in_flight = len(client.bulk.unacknowledged)
        self.pressed = client.bulk.backlog or in_flight >= self._window
        self._window = max(self._window, in_flight)
        while client.socket() and (client.bulk.for_paho or client.bulk.failure):
            client.loop_read()
        client.loop_write()
        client.loop_misc()
        is_overdue = time.monotonic() > self._answer_due
        if not self._answered and is_overdue:
            client.disconnect()
        if client.socket() is None:
            self._lost(client.bulk.failure)
        is_granted = self.answers.qos is not None and (is_overdue or not self.filters.awaits_extras)
        if is_granted and not self.subscribed:
            self._ready()
            self.answers.subscribed(self.filters.main)
        return messages

    def drop_former_filters(self, have_delivered: bool) -> None:
        if self._client and self.subscribed:
            self.filters.drop_former(self._client, have_delivered or self.pressed)

    def acknowledge(self) -> None:
        if self._client:
            self._client.bulk.acknowledge()

    def publish(self, topic: str, payload: bytes) -> None:
        if self._client:
            self._client.publish(topic, payload)

    def fileno(self) -> int:
        return self._client.bulk.fileno() if self._client else -1

    def close(self, ending_session: bool = False) -> None:
        """Only MQTT 5 can end a session on leaving."""
        if self._client:
            properties = Properties(PacketTypes.DISCONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = 0
            self._client.disconnect(properties=properties if ending_session else None)
        self._client, self.subscribed = None, False

    def _connect(self) -> BulkClient | None:
        if self._connecting is None and time.monotonic() >= self._retry_at:
            # On a thread: a name lookup or a dead host must not hold up other sources.
            self._connecting = Future()
            threading.Thread(target=self._open, args=(self._connecting,), daemon=True).start()
        if self._connecting and self._connecting.done():
            attempt, self._connecting = self._connecting, None
            try:
                self._client = attempt.result()
                self.connections += 1
                self._answer_due = time.monotonic() + CONNECT_TIMEOUT_SECONDS
                self._answered, self._refusal, self._window = False, "", _SMALLEST_WINDOW
            except (OSError, UserError, ValueError) as error:
                self._retry(describe_failure(error))
        return self._client

    def _open(self, attempt: "Future[BulkClient]") -> None:
        modern, clean = self._protocol == MQTTv5, self._clean
        try:
            client = BulkClient(
                CallbackAPIVersion.VERSION2,
                self.session.client_id,
                clean_session=None if modern else clean,
                protocol=self._protocol,
                reconnect_on_failure=False,
            )
            client.connect_timeout = CONNECT_TIMEOUT_SECONDS
            client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
            client.on_unsubscribe = self._on_unsubscribe
            self.source.log_in(client)
            options: dict[str, Any] = {}
            if modern:
                properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
                properties.ReceiveMaximum = MOST_IN_FLIGHT
                properties.SessionExpiryInterval = 0 if clean else SESSION_SECONDS
                options = {"clean_start": clean, "properties": properties}
            host, port, _ = self.source.address
            client.connect(host, port, KEEPALIVE_SECONDS, **options)
            attempt.set_result(client)
        except Exception as error:
            attempt.set_exception(error)

    def _on_connect(self, client: Any, _: Any, flags: Any, code: ReasonCode, terms: Any) -> None:
        self._answered = code != "Unsupported protocol version"
        if code.is_failure:
            self._refusal = describe_refusal(code) if self._answered else ""
            return
        self.answers.connected(flags.session_present, terms, self._protocol == MQTTv5)
        if keepalive := getattr(terms, "ServerKeepAlive", 0):
            client.adopt_keepalive(keepalive)
        # RabbitMQ does not say who it is, but it has no QoS 2. MQTT 3.1.1 does not tell even that.
        self.filters.may_split_dots = self._protocol != MQTTv5 or hasattr(terms, "MaximumQoS")
        if self.session.retired:
            self._ready()
        else:
            client.subscribe(self.filters.main, qos=1)

    def _on_subscribe(self, client: Any, _data: Any, request: int, codes: Any, _: Any) -> None:
        if self.filters.take_answer(request, codes[0]):
            return
        if codes[0].is_failure:
            self._refusal = f"it refused the subscription to {self.filters.main}"
            client.disconnect()
            return
        self.answers.qos = codes[0].value
        self.filters.ask_for_extras(client)

    def _on_unsubscribe(self, _client: Any, _data: Any, request: int, _codes: Any, _: Any) -> None:
        self.filters.take_drop(request)

    def _ready(self) -> None:
        self.subscribed, self.trouble, self._retry_delay = True, "", RETRY_SECONDS[0]

    def _lost(self, failure: OSError | None) -> None:
        was_subscribed = self.subscribed
        self._client, self.subscribed, self.pressed = None, False, False
        self.answers.disconnected()
        if self.filters.disconnected() and not was_subscribed:
            return
        # A broker that knows only MQTT 3.1.1 may meet MQTT 5 with silence, or hang up.
        may_try_older = self._protocol == MQTTv5 and self.source.mqtt_version == "auto"
        try_older = may_try_older and not self._answered
        self._protocol = MQTTv311 if try_older else self._first_protocol
        if try_older:
            return
        if self._answered:
            self._retry(self._refusal or "the connection was lost")
        elif isinstance(failure, ssl.SSLError):
            self._retry(describe_failure(failure))
        else:
            self._retry(
                "it does not answer as an MQTT broker; does it need mqtts:// or a certificate?"
            )

    def _retry(self, trouble: str) -> None:
        if self._retries and trouble != self.trouble:
            log.warning("broker %s: %s; trying again", self.source.address, trouble)
        self.trouble = trouble
        self._retry_at = time.monotonic() + self._retry_delay
        self._retry_delay = min(2 * self._retry_delay, RETRY_SECONDS[1])


def pause(subscriptions: Iterable[Subscription]) -> None:
    """Let the next batch gather, unless a broker is only waiting for acknowledgements."""
    if pressed := [subscription for subscription in subscriptions if subscription.pressed]:
        select.select(pressed, [], [], TICK_SECONDS)
        time.sleep(0.002)
    else:
        time.sleep(TICK_SECONDS)


def describe_failure(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); check ca_file"
    if isinstance(error, ssl.SSLError):
        reason = str(error.reason or error).lower().replace("_", " ")
        if "alert" in reason and any(word in reason for word in ("certificate", " ca", "decrypt")):
            return f"it refused the client certificate ({reason}); check cert_file"
        return f"TLS failed ({reason}); is this the broker's TLS port?"
    return f"cannot connect: {getattr(error, 'strerror', None) or error}"


def describe_refusal(code: ReasonCode) -> str:
    if code in ("Not authorized", "Bad user name or password"):
        return f"it refused the login ({code}); check username and password_file"
    return f"it refused the connection ({code})"
