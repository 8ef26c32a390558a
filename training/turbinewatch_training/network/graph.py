"""The network as an ONNX graph, built node by node: Keras's own export is not repeatable."""

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from turbinewatch.arrays import Array, Floats
from turbinewatch.model.network import INPUT, LARGEST_SCALED, Network
from turbinewatch_training.network.weights import Layer, Weights

OPSET = 17
IR_VERSION = 8


class _Builder:
    def __init__(self) -> None:
        self.graph = helper.make_graph([], "turbinewatch", [], [])

    def node(
        self, operator: str, *inputs: str | Array | float, name: str = "", **options: int
    ) -> str:
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        name = name or f"{operator.lower()}{len(self.graph.node)}"
        node = helper.make_node(operator, names, [name])
        node.attribute.extend(helper.make_attribute(key, value) for key, value in options.items())
        self.graph.node.append(node)
        return name

    def dense(self, value: str, layer: Layer) -> str:
        return self.node("Gemm", value, layer.kernel, layer.bias)

    def nonlinear(self, value: str, hidden: Layer, output: Layer, activation: str = "Tanh") -> str:
        return self.dense(self.node(activation, self.dense(value, hidden)), output)

    def clip(self, value: str, low: Array, high: Array) -> str:
        return self.node("Min", self.node("Max", value, low), high)

    def asinh(self, value: str) -> str:
        """Spelt out, as the CUDA provider has no Asinh."""
        above, below = self.node("Relu", value), self.node("Relu", self.node("Neg", value))
        # Each logarithm is 0 on the other side of zero, and neither subtracts near equals.
        logs = [
            self.node("Log", self.node("Add", part, self._hypotenuse(part)))
            for part in (above, below)
        ]
        return self.node("Sub", *logs)

    def _hypotenuse(self, value: str) -> str:
        return self.node("Sqrt", self.node("Add", self.node("Mul", value, value), 1.0))

    def output(self, name: str, value: str | Array, *shape: str | int) -> None:
        self.node("Identity", value, name=name)
        self.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def _constant(self, value: Array | float) -> str:
        name = f"constant{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), name))
        return name


def _autoencode(build: _Builder, weights: Weights, scaled: str) -> tuple[str, str, str]:
    """The bottleneck, the residual and the linearised row."""
    whole = linear = build.node("MatMul", scaled, weights.encoder)
    if bounds := weights.linearisation:
        familiar = build.node(
            "MatMul", build.clip(scaled, bounds.low, bounds.high), weights.encoder
        )
        linear = build.clip(familiar, bounds.least, bounds.most)
    bottleneck, curved = linear, None
    if weights.layers:
        mapping, narrowing, demapping, output = weights.layers
        learnt = np.isfinite(weights.bottleneck_variance)
        narrowing = Layer(narrowing.kernel * learnt, narrowing.bias * learnt)
        mapped = build.nonlinear(linear if weights.is_narrow else scaled, mapping, narrowing)
        bottleneck = build.node("Add", linear, mapped)
        curved = build.nonlinear(bottleneck, demapping, output)
    residual = build.node("Sub", scaled, build.node("MatMul", bottleneck, weights.decoder))
    residual = build.node("Sub", residual, curved) if curved else residual
    if not bounds:
        return bottleneck, residual, residual
    beyond = build.node("Sub", whole, linear)
    residual = build.node("Sub", residual, build.node("MatMul", beyond, bounds.slope))
    # A decoder that overshoots the history's range is believed only as far as the reading goes.
    error = build.node("Min", residual, build.node("Relu", build.node("Sub", scaled, bounds.low)))
    under = build.node("Neg", build.node("Relu", build.node("Sub", bounds.high, scaled)))
    straight = build.node("MatMul", whole, bounds.slope)
    linearised = build.node("Add", build.node("Max", error, under), straight)
    return build.node("Add", bottleneck, beyond), residual, linearised


def build_graph(weights: Weights, constants: dict[str, Floats] | None = None) -> ModelProto:
    """Raw readings in; T2, Q, the linearised row, fault probabilities and `constants` out."""
    build = _Builder()
    sensors, width = weights.encoder.shape
    build.graph.input.append(
        helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["rows", sensors])
    )
    scaled = build.node("Div", build.node("Sub", INPUT, weights.center), weights.scale)
    scaled = build.node("Clip", scaled, -LARGEST_SCALED, LARGEST_SCALED)
    bottleneck, residual, linearised = _autoencode(build, weights, scaled)
    standardised = build.node("Mul", bottleneck, weights.bottleneck_variance**-0.5)
    for name, value, size in ("t2", standardised, width), ("q", residual, sensors):
        build.output(
            name, build.node("MatMul", build.node("Mul", value, value), np.ones(size)), "rows"
        )
    build.output("linearised", linearised, "rows", sensors)

    # With no known faults, the one class is "unknown".
    logits, classes = build.node("MatMul", bottleneck, np.zeros((width, 1))), 1
    if head := weights.head:
        features = build.node("Concat", bottleneck, residual, axis=1)
        features = build.asinh(build.node("MatMul", features, head.whitening))
        logits = build.nonlinear(features, head.hidden, head.output, "Relu")
        classes = len(head.output.bias)
    build.output("fault_probabilities", build.node("Softmax", logits), "rows", classes)

    for name, constant in (constants or {}).items():
        build.output(name, constant, *constant.shape)
    return helper.make_model(
        build.graph,
        producer_name="turbinewatch",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )


def runnable(weights: Weights) -> Network:
    return Network(build_graph(weights).SerializeToString())
