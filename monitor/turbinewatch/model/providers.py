"""ONNX Runtime sessions on the CPU or on a GPU. A GPU session is all on the GPU, or an error."""

import ctypes
import functools
import importlib.util
import sys
from typing import Any, TypeAlias

import onnxruntime

from turbinewatch.errors import UserError

Session: TypeAlias = Any

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


class NoGpuError(UserError):
    def __init__(self, cause: object) -> None:
        super().__init__(f"no GPU can run the model: {str(cause).strip().splitlines()[0][:300]}")


def cpu_session(graph: bytes) -> Session:
    return onnxruntime.InferenceSession(graph, _options(), [CPU])


def gpu_session(graph: bytes) -> Session:
    """CUDA where onnxruntime-gpu is installed, and otherwise the WebGPU plug-in."""
    options, providers = _options(), None
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    try:
        if CUDA in onnxruntime.get_available_providers():
            _load_cuda()
            # TF32 keeps ten bits, which would swamp a small residual.
            providers = [(CUDA, {"use_tf32": "0"})]
        else:
            options.add_provider_for_devices([_webgpu_device()], {})
        session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=False)
    except NoGpuError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise NoGpuError(error) from error
    if session.get_providers()[0] == CPU:
        raise NoGpuError("ONNX Runtime fell back to the CPU; check the driver")
    return session


def _options() -> Any:
    options = onnxruntime.SessionOptions()
    # More threads only spin between the daemon's small batches.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return options


def _load_cuda() -> None:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError as error:
        # ONNX Runtime would only say that it may not fall back to the CPU.
        raise NoGpuError("CUDA needs NVIDIA's driver, which is not installed") from error
    # pip puts CUDA and cuDNN where the system's loader does not look.
    onnxruntime.preload_dlls()


@functools.cache
def _webgpu_device() -> Any:
    if not importlib.util.find_spec("onnxruntime_ep_webgpu"):
        raise NoGpuError("install turbinewatch[gpu], or see docs/scaling.md for CUDA")
    name = _register_webgpu()
    for device in onnxruntime.get_ep_devices():
        if device.ep_name == name:
            return device
    raise NoGpuError("WebGPU finds no adapter; it needs a GPU with a Vulkan driver")


@functools.cache
def _register_webgpu() -> str:
    import onnxruntime_ep_webgpu as plugin

    onnxruntime.set_default_logger_severity(4)
    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    return str(plugin.get_ep_name())
