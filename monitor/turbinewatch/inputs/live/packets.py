"""A socket for paho that lifts PUBLISH packets out in bulk, and hands paho all the others.

paho spends several system calls on each message, which is more than it costs to score one.
"""

import socket
import ssl
from typing import Any

from paho.mqtt.client import Client, MQTTv5

# Topic, payload (None if it was over the limit) and the retain flag.
Message = tuple[bytes, bytes | None, int]

MOST_PAYLOAD_BYTES = 1 << 20
# Room for the longest topic and for properties.
_LARGEST_PACKET = MOST_PAYLOAD_BYTES + (1 << 17)
_MOST_BYTES_PER_READ = 1 << 22
_PUBLISH, _PUBACK = 3, b"\x40\x02"
_NOT_NOW = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class BulkSocket:
    """Stands in for paho's socket: messages come from `read_messages`, the rest from `recv`."""

    def __init__(self, connection: socket.socket, has_properties: bool) -> None:
        self._connection = connection
        self._has_properties = has_properties
        self.fileno, self.setblocking = connection.fileno, connection.setblocking
        self.close = connection.close
        self._unparsed = b""
        self._to_skip = 0
        self._outgoing = bytearray()
        self.for_paho = bytearray()
        # The ids of QoS 1 messages that were read and not yet acknowledged.
        self.unacknowledged: list[bytes] = []
        # Whether the last read stopped with more waiting.
        self.backlog = False
        self.failure: OSError | None = None

    def read_messages(self) -> list[Message]:
        chunks, size = [], 0
        try:
            while size < _MOST_BYTES_PER_READ:
                if not (chunk := self._connection.recv(1 << 18)):
                    raise ConnectionResetError
                chunks.append(chunk)
                size += len(chunk)
        except _NOT_NOW:
            pass
        except OSError as error:
            self.failure = self.failure or error
        self.backlog = size >= _MOST_BYTES_PER_READ
        skipped = min(self._to_skip, size)
        self._to_skip -= skipped
        messages: list[Message] = []
        try:
            self._parse(b"".join([self._unparsed, *chunks])[skipped:], messages)
        except ValueError:
            self.failure = ConnectionError(0, "its answer is not MQTT")
        return messages

    def acknowledge(self) -> None:
        if self.unacknowledged:
            self._outgoing += _PUBACK + _PUBACK.join(self.unacknowledged)
            self.unacknowledged.clear()
        self.send(b"")

    def recv(self, size: int) -> bytes:
        data = bytes(self.for_paho[:size])
        del self.for_paho[:size]
        if not data and not self.failure:
            raise BlockingIOError
        return data

    def send(self, data: bytes) -> int:
        """Takes all of it, so that acknowledgements never land inside one of paho's packets."""
        self._outgoing += data
        try:
            while self._outgoing:
                del self._outgoing[: self._connection.send(self._outgoing)]
        except _NOT_NOW:
            pass
        except OSError:
            # The next read reports it, and can also see a TLS alert that says why.
            self._outgoing.clear()
        return len(data)

    def _parse(self, data: bytes, messages: list[Message]) -> None:
        at, size, has_properties = 0, len(data), self._has_properties
        ids = self.unacknowledged
        try:
            while True:
                head, length, start = data[at], data[at + 1], at + 2
                if length > 127:
                    length, start = _varint(data, at + 1)
                end = start + length
                if head >> 4 != _PUBLISH:
                    if length > _LARGEST_PACKET:
                        raise ValueError
                    if end > size:
                        break
                    self.for_paho += data[at:end]
                    at = end
                    continue
                if end > size and size - start < _LARGEST_PACKET:
                    break
                body = topic_end = start + 2 + (data[start] << 8 | data[start + 1])
                if head & 6:
                    body += 2
                if body + has_properties > end:
                    raise ValueError
                if has_properties:
                    body = sum(_varint(data, body)) if data[body] else body + 1
                if head & 6:
                    ids.append(data[topic_end : topic_end + 2])
                fits = end - body <= MOST_PAYLOAD_BYTES and length <= _LARGEST_PACKET
                messages.append(
                    (data[start + 2 : topic_end], data[body:end] if fits else None, head & 1)
                )
                at = end
        except IndexError:
            pass
        self._unparsed = data[at:]
        self._to_skip += max(at - size, 0)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    value = 0
    for place in range(4):
        value |= (data[at + place] & 127) << 7 * place
        if data[at + place] < 128:
            return value, at + place + 1
    raise ValueError


class BulkClient(Client):
    """A paho client that reads through a `BulkSocket`."""

    bulk: BulkSocket

    def adopt_keepalive(self, seconds: int) -> None:
        """A broker may set its own, and hangs up if it is not kept. paho 2.1 ignores it."""
        self._keepalive = seconds

    # Private to paho, which is why its version is capped.
    def _create_socket(self) -> Any:
        connection: Any = super()._create_socket()
        self.bulk = BulkSocket(connection, self.protocol == MQTTv5)
        return self.bulk
