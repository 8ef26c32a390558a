"""What can be checked of the CUDA path with no GPU, and without its gigabytes of libraries."""

import ctypes
import subprocess
import sys
import tomllib
from unittest.mock import Mock

import pytest
from packaging.requirements import Requirement

from turbinewatch.model import providers
from turbinewatch.operations.install import SHIPPED

STAND_IN = SHIPPED / "deploy/cuda"


def project_in(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def test_the_stand_in_meets_every_requirement_and_brings_the_libraries(tmp_path):
    ours, stand_in = project_in(SHIPPED), project_in(STAND_IN)
    lists = ours["dependencies"], *ours["optional-dependencies"].values()
    required = [Requirement(line) for lines in lists for line in lines]
    met = [stand_in["version"] in r.specifier for r in required if r.name == stand_in["name"]]
    assert met == [True, True]
    (build,) = map(Requirement, stand_in["dependencies"])
    assert (build.name, build.extras) == ("onnxruntime-gpu", {"cuda", "cudnn"})

    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable]
    subprocess.run([*install, "--no-deps", "--target", tmp_path, STAND_IN], check=True)
    assert [path.suffix for path in tmp_path.glob("[!.]*")] == [".dist-info"]


@pytest.fixture
def cuda_build(monkeypatch):
    runtime = Mock(**{"get_available_providers.return_value": [providers.CUDA, providers.CPU]})
    runtime.InferenceSession.return_value.get_providers.return_value = [providers.CUDA]
    monkeypatch.setattr(providers, "onnxruntime", runtime)
    return runtime


def test_pips_libraries_are_loaded_before_the_session(cuda_build, monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", Mock())
    providers.gpu_session(b"")
    calls = [name for name, *_ in cuda_build.method_calls]
    assert calls.index("preload_dlls") < calls.index("InferenceSession")


def test_a_missing_driver_is_named(cuda_build, monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", Mock(side_effect=OSError))
    with pytest.raises(providers.NoGpuError, match="NVIDIA's driver"):
        providers.gpu_session(b"")
