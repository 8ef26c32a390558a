"""Sorts overheard messages into streams, and works out a topic pattern for each."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from turbinewatch.inputs.live.decoder import SPARKPLUG, Decoder
from turbinewatch.inputs.live.formats import tag
from turbinewatch.inputs.live.formats.json_text import parse_json
from turbinewatch.inputs.live.packets import Message
from turbinewatch.inputs.live.readings import RejectedError
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.topic import (
    ASSET,
    CERTIFICATES,
    SENSOR,
    SPARKPLUG_PREFIX,
    SPARKPLUG_PREFIXES,
    TopicPattern,
)

MOST_STREAMS = 10
_SINGLE_VALUE = frozenset([SENSOR])
_NAMES_ASSETS = ASSET

Levels = tuple[str, ...]


@dataclass
class Stream:
    pattern: str
    formats: set[str] = field(default_factory=set)
    topics: set[bytes] = field(default_factory=set)
    assets: set[str] = field(default_factory=set)
    # Those that carried a number.
    tags: set[str] = field(default_factory=set)
    fresh_messages: int = 0
    undated: bool = False
    problems: dict[str, str] = field(default_factory=dict)


def survey(messages: list[Message], source: Source) -> list[Stream]:
    """A source whose topic has a placeholder is taken at its word."""
    given, messages = TopicPattern(source.topic), _births_first(messages)
    patterns = [source.topic] if given.names_asset or given.names_sensor else _patterns(messages)
    streams = []
    for pattern in patterns:
        compiled, decode = TopicPattern(pattern), _decoder(replace(source, topic=pattern))
        stream, rest = Stream(pattern), []
        for message in messages:
            topic = message[0].decode(errors="replace")
            # The topics of a pattern that was worked out are known, but for Sparkplug's dot.
            may_be_split = pattern == source.topic or topic.startswith(SPARKPLUG_PREFIXES)
            if compiled.match(topic) or (may_be_split and compiled.with_dots(topic)):
                _observe(stream, decode, message)
            else:
                rest.append(message)
        messages = rest
        streams.append(stream)
    return [stream for stream in streams if stream.topics]


def _births_first(messages: list[Message]) -> list[Message]:
    """A broker's copies of births, as retained births ahead of any data that came sooner."""
    prefix = CERTIFICATES.encode()
    births = [(t.removeprefix(prefix), body, 1) for t, body, _ in messages if t.startswith(prefix)]
    return [*births, *(message for message in messages if not message[0].startswith(prefix))]


def _decoder(source: Source) -> Decoder:
    """A probe never writes to the broker."""
    return Decoder(source, lambda _topic, _payload: None)


def _observe(stream: Stream, decode: Decoder, message: Message) -> None:
    topic, payload, retained = message
    stream.topics.add(topic)
    stream.fresh_messages += not retained
    if (name := topic.decode(errors="replace")).startswith(SPARKPLUG_PREFIXES):
        stream.formats.add(SPARKPLUG)
    try:
        decoded = decode(name, payload or b"", bool(retained))
    except RejectedError as error:
        stream.problems[error.reason] = str(error)
        return
    stream.formats.add(decoded.format)
    for sample in decoded.readings:
        if numeric := [name for name, value in sample.values.items() if not math.isnan(value)]:
            stream.tags.update(numeric)
            stream.assets.add(sample.asset or "")
            stream.undated |= sample.time is None


def _patterns(messages: list[Message]) -> Iterator[str]:
    contents: dict[Levels, frozenset[str]] = {}
    decode, sparkplug = _decoder(Source(topic="#")), False
    for raw, payload, _ in messages:
        topic = raw.decode(errors="replace")
        if topic.startswith(SPARKPLUG_PREFIXES):
            sparkplug = True
        elif payload and not set(topic) & set("{}"):
            levels = tuple(topic.split("/"))
            contents[levels] = contents.get(levels) or _content(decode, topic, payload)
    if sparkplug:
        yield f"{SPARKPLUG_PREFIX}#"
    contents = {levels: content for levels, content in contents.items() if content}
    for _ in range(MOST_STREAMS):
        if not contents:
            return
        yield (pattern := _widest_pattern(contents))
        match = TopicPattern(pattern).match
        contents = {levels: c for levels, c in contents.items() if not match("/".join(levels))}


def _content(decode: Decoder, topic: str, payload: bytes) -> frozenset[str]:
    """The names of a message's numbers, or a mark for a single value."""
    with suppress(RejectedError):
        node = parse_json(payload) if payload.lstrip().startswith(b"{") else {"value": None}
        if tag.has_value(node) and len(node) <= 6 and not math.isnan(tag.decode(payload)[1]):
            return _SINGLE_VALUE
    with suppress(RejectedError):
        readings = decode(topic, payload).readings
        names = {
            name for r in readings for name, value in r.values.items() if not math.isnan(value)
        }
        named = any(sample.asset != topic for sample in readings)
        return frozenset(names | ({_NAMES_ASSETS} if named and names else set()))
    return frozenset()


def _widest_pattern(contents: dict[Levels, frozenset[str]]) -> str:
    """A level names the asset if topics that differ only there carry the same things."""
    siblings: dict[tuple[Levels, Levels], list[Levels]] = defaultdict(list)
    for levels, content in contents.items():
        for at in range(len(levels) - (content == _SINGLE_VALUE)):
            siblings[levels[:at], levels[at + 1 :]].append(levels)
    varying: dict[Levels, list[int]] = defaultdict(list)
    for (before, _), group in siblings.items():
        usual = Counter(name for levels in group for name in contents[levels])
        for levels in group:
            if 2 * sum(usual[name] > 1 for name in contents[levels]) > len(contents[levels]):
                varying[levels].append(len(before))
    votes: Counter[str] = Counter()
    for levels, content in contents.items():
        votes[_pattern(levels, content, sorted(varying[levels]))] += len(content)
    return votes.most_common(1)[0][0]


def _pattern(levels: Levels, content: frozenset[str], varying: list[int]) -> str:
    single = content == _SINGLE_VALUE
    stem = list(levels[: len(levels) - single])
    if not varying and _NAMES_ASSETS not in content:
        # One machine: its name is likely the level with a number in it.
        numbered = [at for at, level in enumerate(stem) if any(map(str.isdigit, level))]
        varying = numbered[-1:] or [len(stem) - 1] * (single and bool(stem))
    for at in varying:
        stem[at] = "+"
    # With several varying levels, only all of them together tell the assets apart.
    if len(varying) == 1 and _NAMES_ASSETS not in content:
        stem[varying[0]] = ASSET
    return "/".join([*stem, SENSOR] if single else stem)
