"""Packs a model into one ONNX file, and proves that the file computes what Keras does."""

import hashlib

import msgspec
import numpy as np
import onnx

from turbinewatch.arrays import Floats
from turbinewatch.errors import UserError
from turbinewatch.model import file
from turbinewatch.model.card import FORMAT_VERSION, SelfTest
from turbinewatch.model.model import Model
from turbinewatch_training.labels.head import keras_probabilities
from turbinewatch_training.network.autoencoder import Autoencoder
from turbinewatch_training.network.graph import build_graph
from turbinewatch_training.network.weights import Weights

COMPARED_ROWS = 2000
STORED_ROWS = 8


def export(model: Model, weights: Weights, scaled: Floats) -> tuple[bytes, Model]:
    """The file's content, and the model loaded back from it. `scaled` are complete rows."""
    rows = scaled[np.linspace(0, len(scaled) - 1, COMPARED_ROWS).astype(int)]
    rows = (rows * weights.scale + weights.center).astype(np.float32)
    bottleneck, residual = Autoencoder(weights).split(weights.scaled(rows))
    t2 = np.sum(bottleneck**2 / weights.bottleneck_variance, axis=1)
    q = np.sum(residual**2, axis=1)
    stored = slice(None, None, COMPARED_ROWS // STORED_ROWS)
    self_test = SelfTest(rows[stored].tolist(), t2[stored].tolist(), q[stored].tolist())
    card = msgspec.structs.replace(model.card, self_test=self_test)

    graph = build_graph(weights, model.tensors._asdict())
    metadata = {
        file.FORMAT_KEY: str(FORMAT_VERSION),
        file.CARD_KEY: msgspec.json.encode(card).decode(),
        file.DIGEST_KEY: file.BLANK_DIGEST,
    }
    onnx.helper.set_model_props(graph, metadata)
    onnx.checker.check_model(graph, full_check=True)
    digest = hashlib.sha256(graph.SerializeToString()).hexdigest()
    onnx.helper.set_model_props(graph, metadata | {file.DIGEST_KEY: digest})
    content: bytes = graph.SerializeToString()

    try:
        loaded = file.parse_model(content)
        file.check_against(loaded, SelfTest(rows.tolist(), t2.tolist(), q.tolist()))
        if weights.head and not np.allclose(
            loaded.network(rows).fault_probabilities,
            keras_probabilities(weights, weights.head, rows),
            atol=0.01,
        ):
            raise UserError("gives other fault probabilities than the trained network")
    except UserError as error:
        raise UserError(f"nothing was saved: the exported model {error}") from error
    return content, loaded
