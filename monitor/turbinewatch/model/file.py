"""Opening a model file, with the checks that keep a damaged one out of service."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np

from turbinewatch.errors import UserError
from turbinewatch.model.card import FORMAT_VERSION, Card, SelfTest
from turbinewatch.model.migration import from_format_1
from turbinewatch.model.model import Chart, Model, Tensors
from turbinewatch.model.network import Network
from turbinewatch.model.providers import NoGpuError

FORMAT_KEY = "turbinewatch.format"
CARD_KEY = "turbinewatch.card"
DIGEST_KEY = "turbinewatch.sha256"
# The digest is of the whole file, with this in the digest's own place.
BLANK_DIGEST = "-" * 64
# Rounding differs between processors; an error this share of a limit would not.
SELF_TEST_TOLERANCE = 0.01


def deploy_marker(model_file: Path) -> Path:
    """The daemon reloads a model when this file changes, and not merely when the model does."""
    return model_file.with_name(f"{model_file.name}.deployed")


def load_model(path: Path, device: str = "cpu") -> Model:
    """`device` is cpu, gpu, or auto: a GPU for the batch sizes at which it proves faster."""
    content, model = read_model(path)
    if device == "cpu":
        return model
    try:
        model.network.use_gpu(content)
        check_against(model, model.card.self_test)
    except UserError as error:
        if device == "gpu":
            raise error if isinstance(error, NoGpuError) else NoGpuError(f"it {error}") from None
        model.network.use_cpu()
    else:
        if device == "auto":
            model.network.keep_gpu_where_faster()
    return model


def read_model(path: Path) -> tuple[bytes, Model]:
    """The file's content, and the model that proves it sound."""
    try:
        content = path.read_bytes()
        return content, parse_model(content)
    except OSError as error:
        raise UserError(f"cannot read model {path}: {error.strerror}") from error
    except UserError as error:
        raise UserError(f"model {path} {error}") from error


def parse_model(content: bytes) -> Model:
    try:
        network = Network(content)
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise UserError("is damaged or is not an ONNX file") from error
    stored_format = network.metadata.get(FORMAT_KEY)
    if stored_format is None:
        raise UserError("is damaged or was not made by `turbinewatch train`")
    digest = network.metadata.get(DIGEST_KEY, BLANK_DIGEST)
    blanked = content.replace(digest.encode(), BLANK_DIGEST.encode())
    if hashlib.sha256(blanked).hexdigest() != digest:
        raise UserError("is damaged: its checksum does not match")
    if stored_format == "1":
        card, tensors = from_format_1(network, network.metadata[CARD_KEY])
    elif stored_format == str(FORMAT_VERSION):
        card = msgspec.json.decode(network.metadata[CARD_KEY], type=Card)
        tensors = Tensors(*(t.astype(np.float64) for t in network.constants(Tensors._fields)))
    else:
        raise UserError(
            f"has format {stored_format}, and this release reads up to format {FORMAT_VERSION}; "
            "upgrade turbinewatch"
        )
    model = Model(card, network, tensors, version=digest[:12])
    check_against(model, card.self_test)
    return model


def check_against(model: Model, test: SelfTest) -> None:
    outputs = model.network(np.array(test.readings))
    for chart, got, trained in ((Chart.T2, outputs.t2, test.t2), (Chart.Q, outputs.q, test.q)):
        margin = SELF_TEST_TOLERANCE * model.limits[chart]
        if not np.allclose(got, trained, rtol=1e-3, atol=margin):
            raise UserError(f"fails its self-test: {chart.name} differs from the trained network's")
