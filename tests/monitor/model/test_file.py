import hashlib
import json
from pathlib import Path

import msgspec
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from histories import fit
from turbinewatch.errors import UserError
from turbinewatch.inputs.files.reader import read_history
from turbinewatch.model import file
from turbinewatch.outputs.backtest import run_backtest
from turbinewatch.simulation.plant import Fault

FIXTURES = Path(__file__).parents[2] / "fixtures"
# Of those that ONNX Runtime's CUDA provider registers for floats at opset 17. Asinh is not one.
ON_CUDA = {
    *("Abs", "Add", "Clip", "Concat", "Div", "Exp", "Gemm", "Identity", "Log", "MatMul", "Max"),
    *("Min", "Mul", "Neg", "Relu", "Sigmoid", "Softmax", "Sqrt", "Sub", "Tanh"),
}


def resealed(path, change):
    graph = onnx.load(path)
    change(graph)
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    onnx.helper.set_model_props(graph, metadata | {file.DIGEST_KEY: file.BLANK_DIGEST})
    digest = hashlib.sha256(graph.SerializeToString()).hexdigest()
    onnx.helper.set_model_props(graph, metadata | {file.DIGEST_KEY: digest})
    return graph.SerializeToString()


def test_a_format_1_model_opens_whole_and_raises_its_alarm():
    model = file.load_model(FIXTURES / "model-1.onnx")
    stored = json.loads(model.network.metadata[file.CARD_KEY])
    opened = msgspec.to_builtins(model.card)
    for key in "step", "known_faults", "provenance", "self_test":
        assert opened[key] == stored[key]
    for old, new in zip(stored["sensors"], opened["sensors"], strict=True):
        assert old.items() <= new.items()
    assert all(
        opened["alarm"][key] == stored["alarm"][key] for key in ("on_delay", "off", "settling")
    )

    backtest = run_backtest(model, read_history([FIXTURES / "model-1-rows.csv"]))
    released = np.genfromtxt(FIXTURES / "model-1-scores.csv", delimiter=",", names=True)
    (alarm,), first = backtest.alarms, released["alarm"].argmax()
    assert alarm.sensor in ("bearing_temp_2", "vibration_2")
    assert "likely fault: bearing_wear" in alarm.explanation
    assert first > 0
    assert abs(backtest.rows.alarm.argmax() - first) <= 8
    assert backtest.rows.alarm[first + 8 :][released["alarm"][first + 8 :] == 1].all()


def test_a_format_2_model_scores_as_it_did_when_released():
    model = file.load_model(FIXTURES / "model-2.onnx")
    backtest = run_backtest(model, read_history([FIXTURES / "model-1-rows.csv"]))
    released = np.genfromtxt(FIXTURES / "model-2-scores.csv", delimiter=",", names=True)
    assert 0 < released["alarm"].sum() < len(released)
    assert np.array_equal(backtest.rows.alarm, released["alarm"])
    assert np.allclose(backtest.rows.score, released["score"], rtol=1e-2, equal_nan=True)


def test_every_operator_is_one_that_the_cuda_provider_has(later):
    trained = fit(later(1000, 1, [Fault("bearing_wear", 0, range(400, 450))]), nonlinear=True)
    operators = {node.op_type for node in onnx.load_from_string(trained.content).graph.node}
    assert {"Tanh", "Log", "Softmax"} <= operators <= ON_CUDA


@settings(max_examples=30)
@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_any_damage_is_noticed(place, cut):
    content = bytearray((FIXTURES / "model-1.onnx").read_bytes())
    at = int(place * len(content))
    content[at] ^= 1
    with pytest.raises(UserError, match="damaged"):
        file.parse_model(bytes(content[:at] if cut else content))


def test_a_newer_format_is_refused_by_name():
    def renumber(graph):
        next(entry for entry in graph.metadata_props if entry.key == file.FORMAT_KEY).value = "3"

    with pytest.raises(UserError, match=r"format 3.*upgrade"):
        file.parse_model(resealed(FIXTURES / "model-1.onnx", renumber))


def test_a_graph_that_computes_something_else_fails_its_self_test():
    def move_the_center(graph):
        center = graph.graph.initializer[0]
        moved = onnx.numpy_helper.to_array(center) * np.float32(1.5)
        center.CopyFrom(onnx.numpy_helper.from_array(moved, center.name))

    with pytest.raises(UserError, match="self-test"):
        file.parse_model(resealed(FIXTURES / "model-1.onnx", move_the_center))
