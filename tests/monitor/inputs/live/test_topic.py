from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from turbinewatch.errors import UserError
from turbinewatch.inputs.live.decoder import Decoder
from turbinewatch.inputs.live.source import Source
from turbinewatch.inputs.live.topic import TopicPattern, overlap


@pytest.mark.parametrize(
    "pattern", ["", "a/#/b", "a/wt{asset}", "{asset}/{asset}", "$share/g/a", "{x}"]
)
def test_invalid_patterns_are_refused(pattern):
    with pytest.raises(UserError):
        TopicPattern(pattern)


@pytest.mark.parametrize(
    "pattern", ["a/{asset}/b", "a/+/{asset}/#", "#", "a.b/#", "{sensor}/{asset}"]
)
@given(st.lists(st.sampled_from(["a", "b", "a.b", "axb", "", "\n"]), min_size=1, max_size=5))
def test_a_pattern_matches_what_its_filter_does(pattern, levels):
    topic, compiled = "/".join(levels), TopicPattern(pattern)
    assert bool(compiled.match(topic)) == topic_matches_sub(compiled.filter, topic)


FILTERS = st.sampled_from(["#", "a", "a/#", "a/+", "+/b", "a/b/#", "b/+/a", "+/+/+", "a/a"])


@given(FILTERS, FILTERS)
def test_filters_overlap_if_some_topic_fits_both(first, second):
    topics = ["/".join(levels) for size in (1, 2, 3) for levels in product("ab", repeat=size)]
    fit_both = (topic_matches_sub(first, t) and topic_matches_sub(second, t) for t in topics)
    assert overlap(first, second) == any(fit_both)


@pytest.mark.parametrize(
    ("pattern", "arrived", "published"),
    [
        ("plant/{asset}/data", "plant/10/0/0/7/data", "plant/10.0.0.7/data"),
        ("v1.2/{asset}", "v1/2/wt/3", "v1.2/wt.3"),
        ("v1.2/{asset}/{sensor}", "v1/2/wt3/gb/oil", "v1.2/wt3/gb/oil"),
        ("+/{asset}/data", "north/wt/3/data", "north/wt.3/data"),
        ("+/x/{asset}", "north/a/x/wt3", "north.a/x/wt3"),
        ("plant/{asset}/data", "plant/wt/3/status", None),
        ("plant/{asset}/data", "plant/data", None),
    ],
)
def test_levels_are_turned_back_into_dots(pattern, arrived, published):
    assert TopicPattern(pattern).with_dots(arrived) == published


def test_a_known_name_tells_a_split_asset_from_its_tag():
    decode = Decoder(Source(topic="plant/{asset}/{sensor}"), print)
    decode.expect_assets(["wt.1", "wt"])
    samples = [decode(f"plant/wt/{tag}", b"1").readings[0] for tag in ("1/gb/oil", "2/oil")]
    assert [(s.asset, *s.values) for s in samples] == [("wt.1", "gb/oil"), ("wt", "2/oil")]
