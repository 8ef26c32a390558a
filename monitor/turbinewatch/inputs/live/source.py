"""Where telemetry comes from: a broker, the way to log in to it, and a topic."""

import ssl
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

import msgspec
from paho.mqtt.client import Client

from turbinewatch.durations import parse_duration
from turbinewatch.errors import UserError
from turbinewatch.inputs.live.topic import TopicPattern

DEFAULT_BROKER = "mqtt://127.0.0.1:1883"
DEFAULT_TOPIC = "plant/{asset}/telemetry"
FILE_KEYS = ("password_file", "ca_file", "cert_file", "key_file")
BROKER_KEYS = ("broker", "username", *FILE_KEYS)
_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Address(NamedTuple):
    host: str
    port: int
    tls: bool

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class Source(msgspec.Struct, frozen=True, kw_only=True):
    broker: str = DEFAULT_BROKER
    username: str = ""
    password_file: str = ""
    # Empty: the system's authorities.
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    client_id: str = ""
    mqtt_version: Literal["auto", "5", "3.1.1"] = "auto"
    topic: str = DEFAULT_TOPIC
    # The telemetry's names for sensors, to the model's.
    tags: dict[str, str] = {}
    asset_key: str = "asset"
    time_key: str = ""
    # How long an unreported value stands: a duration or "forever". Empty: learnt.
    hold: str = ""
    # Whether Sparkplug nodes may be asked for their births, which writes to the plant's network.
    rebirth: bool = False

    @property
    def address(self) -> Address:
        try:
            parts = urlsplit(self.broker if "://" in self.broker else f"mqtt://{self.broker}")
            if parts.scheme in _PORTS and parts.hostname and "@" not in self.broker:
                parts.hostname.encode("idna")
                port = parts.port or _PORTS[parts.scheme]
                return Address(parts.hostname, port, parts.scheme == "mqtts")
        except ValueError:
            pass
        # The address is not repeated: it may hold a password.
        raise UserError(
            "the broker must be written as mqtt://HOST:PORT or mqtts://HOST:PORT; "
            "a login goes in username and password_file"
        )

    @property
    def hold_seconds(self) -> float | None:
        if self.hold == "forever":
            return float("inf")
        return parse_duration(self.hold) if self.hold else None

    def check(self) -> None:
        """Raise whatever would stop a connection from being tried."""
        TopicPattern(self.topic)
        _ = self.hold_seconds, self._password(), self._tls_context()

    def log_in(self, client: Client) -> None:
        """Files are read each time, so that a renewed secret is used on the next connection."""
        if self.username:
            client.username_pw_set(self.username, self._password())
        if context := self._tls_context():
            client.tls_set_context(context)

    def _password(self) -> str | None:
        if not self.password_file:
            return None
        if not self.username:
            raise UserError("password_file needs a username")
        try:
            return Path(self.password_file).read_text("utf-8-sig").rstrip("\r\n")
        except (OSError, ValueError) as error:
            # Neither is the name repeated: it may be the password, given in the wrong place.
            cause = getattr(error, "strerror", "it is not UTF-8 text")
            raise UserError(f"cannot read password_file: {cause}") from None

    def _tls_context(self) -> ssl.SSLContext | None:
        if not self.address.tls:
            if self.ca_file or self.cert_file or self.key_file:
                raise UserError("certificates are set, so the broker must start with mqtts://")
            return None
        if self.key_file and not self.cert_file:
            raise UserError("key_file needs a cert_file")
        name = f"ca_file {self.ca_file}"
        try:
            context = ssl.create_default_context(cafile=self.ca_file or None)
            name = f"cert_file {self.cert_file} with its key"
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file or None, password="")
        except OSError as error:
            raise UserError(f"cannot load {name}: {error.strerror}") from error
        # From Python 3.13 this demands extensions that Mosquitto's own recipe leaves out.
        # The chain and the name are verified without it.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context
