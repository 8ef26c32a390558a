import os
import signal
import subprocess
from pathlib import Path
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

import support
from turbinewatch import cli
from turbinewatch.model import network

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODEL, ROWS = FIXTURES / "model-2.onnx", FIXTURES / "model-1-rows.csv"
ROOMY = 1 << 20


def capped(flag, megabytes, *arguments):
    limit = f'ulimit -c 0; ulimit {flag} {megabytes << 10}; exec "$@"'
    return ["bash", "-c", limit, "bash", *support.COMMAND, *map(str, arguments)]


def run(command):
    # Each thread's stack counts, so the caps below would mean less on more cores.
    environment = os.environ | {"POLARS_MAX_THREADS": "2"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("command", "flag", "megabytes"),
    [
        *[("score", "-v", size) for size in (50, 100, 200, 250, 400, 600)],
        *[("score", "-d", size) for size in (20, 70, 130)],
        ("train", "-v", 700),
        ("train", "-d", 295),
        ("train", "-d", 500),
    ],
)
def test_too_low_a_cap_gets_one_line(command, flag, megabytes, tmp_path):
    files = [MODEL, ROWS] if command == "score" else [ROWS]
    done = run(capped(flag, megabytes, command, *files, "-o", tmp_path / "out"))
    line = f"Error: out of memory under the limit of {megabytes} MB (ulimit {flag}); raise it\n"
    assert (done.returncode, done.stderr) == (1, line)


@pytest.mark.parametrize("files", [(MODEL, ROWS), (ROWS, ROWS), ()], ids=["good", "bad", "usage"])
def test_a_cap_with_room_changes_nothing(files):
    free, held = run([*support.COMMAND, "score", *files]), run(capped("-v", ROOMY, "score", *files))
    assert (held.returncode, held.stdout, held.stderr) == (
        free.returncode,
        free.stdout,
        free.stderr,
    )


def test_stopping_a_capped_command_stops_its_work(tmp_path):
    os.mkfifo(pipe := tmp_path / "model.onnx")
    process = subprocess.Popen(capped("-v", ROOMY, "score", pipe, ROWS))
    with pipe.open("wb", buffering=0) as stream:
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
        with pytest.raises(BrokenPipeError):
            stream.write(b"more")


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("initialization: std::bad_alloc")])
def test_a_sound_model_is_not_called_damaged_for_lack_of_memory(error, monkeypatch):
    monkeypatch.setattr(network, "cpu_session", Mock(side_effect=error))
    done = CliRunner().invoke(cli.main, ["score", str(MODEL), str(ROWS)])
    assert (done.exit_code, done.stderr) == (1, "Error: out of memory\n")
