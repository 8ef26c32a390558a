import gzip
import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

from turbinewatch.cli import main
from turbinewatch.cli.benchmark import CASES, ODDS_SETS
from turbinewatch.errors import UserError
from turbinewatch_training.benchmarks import downloads
from turbinewatch_training.benchmarks.downloads import data_folder, pinned_files
from turbinewatch_training.benchmarks.preprocessing.sets import paper_sets

CONTENT = b"hello\n"
# As `git hash-object` prints it.
GIT_NAME = "git:ce013625030ba8dba906f756967f9e9ca394464a"


class Mirror(HTTPServer):
    """Stands in for every pinned address."""

    def __init__(self, table):
        super().__init__(("127.0.0.1", 0), Handler)
        self.table, self.files, self.asked = table, {}, []
        table.write_text("file\taddress\thash\n")

    def pin(self, file, served=CONTENT, digest=None, suffix=""):
        self.files[f"/{file}{suffix}"] = served
        address = f"http://127.0.0.1:{self.server_port}/{file}{suffix}"
        with self.table.open("a") as table:
            table.write(f"{file}\t{address}\t{digest or sha256(CONTENT)}\n")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files[self.path]
        self.send_response(404 if content is None else 200)
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def cached(tmp_path):
    return [path.name for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    with Mirror(tmp_path / "table.tsv") as server:
        monkeypatch.setattr(downloads, "TABLE", server.table)
        monkeypatch.setattr(downloads.pooch, "os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("TURBINEWATCH_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_only_what_is_needed_is_fetched_and_only_once(mirror):
    mirror.pin("tep/d00.dat")
    mirror.pin("naval/data.txt")
    for _ in range(2):
        assert (data_folder(None, "tep/") / "tep/d00.dat").read_bytes() == CONTENT
    assert mirror.asked == ["/tep/d00.dat"]


def test_a_given_folder_needs_no_network(mirror, tmp_path):
    mirror.pin("tep/d00.dat")
    assert data_folder(tmp_path, "tep/") == tmp_path
    assert mirror.asked == []


def test_a_packed_file_is_checked_after_unpacking(mirror):
    mirror.pin("a.txt", gzip.compress(CONTENT), suffix=".gz")
    assert (data_folder(None, "a") / "a.txt").read_bytes() == CONTENT


def test_a_file_can_be_pinned_by_its_git_name(mirror):
    mirror.pin("a.txt", digest=GIT_NAME)
    assert (data_folder(None, "a") / "a.txt").read_bytes() == CONTENT


def test_a_damaged_cache_is_fetched_again(mirror):
    mirror.pin("a.txt")
    (data_folder(None, "a") / "a.txt").write_bytes(b"hel")
    assert (data_folder(None, "a") / "a.txt").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("pin", "message"),
    [
        ({"served": b"other"}, "wrong hash"),
        ({"served": b"other", "digest": GIT_NAME}, "wrong hash"),
        ({"served": None}, "cannot download a.txt.*404.*--data"),
        ({"served": gzip.compress(CONTENT)[:-9], "suffix": ".gz"}, "cannot download a.txt"),
    ],
)
def test_a_bad_download_is_refused_and_not_kept(mirror, tmp_path, pin, message):
    mirror.pin("a.txt", **pin)
    with pytest.raises(UserError, match=message):
        data_folder(None, "a")
    assert cached(tmp_path) == []


def test_the_study_downloads_its_sets_and_goes_on_without_speech(mirror, data):
    for path in data.glob("odds/*.mat"):
        mirror.pin(f"odds/{path.name}", path.read_bytes(), sha256(path.read_bytes()))
    mirror.pin("odds/speech.npz", None)
    sets = paper_sets([], None)
    assert [one.name for one in sets.present] == [name for name in ODDS_SETS if name != "speech"]
    assert "cannot download odds/speech.npz" in sets.not_run["speech"]


def test_the_download_command_fetches_everything(mirror, tmp_path):
    mirror.pin("tep/d00.dat")
    mirror.pin("naval/data.txt")
    result = CliRunner().invoke(main, ["benchmark", "download"])
    assert result.stdout.strip() == str(tmp_path / "cache")
    assert sorted(cached(tmp_path)) == ["d00.dat", "data.txt"]


@pytest.mark.parametrize("command", [["detection"], ["labels"], ["optimizers", "tep", "-o", "out"]])
def test_benchmarks_download_when_no_folder_is_given(mirror, command):
    mirror.pin("tep/d00.dat", b"other")
    result = CliRunner().invoke(main, ["benchmark", *command])
    assert result.exit_code == 1
    assert "does not hold the expected tep/d00.dat" in result.stderr
    assert ("lost-power is not run" in result.stderr) == (command == ["detection"])


def test_wind_asks_for_a_folder(mirror):
    result = CliRunner().invoke(main, ["benchmark", "detection", "lost-power"])
    assert result.exit_code == 1
    assert re.fullmatch(r"Error: cannot run lost-power: .* with --data\n", result.stderr)


def test_every_public_case_with_an_address_is_pinned_to_a_commit():
    files = pinned_files()
    prefixes = [*CASES.values(), *(f"odds/{name}." for name in ODDS_SETS), "naval/"]
    unpinned = {p for p in prefixes if not any(f.file.startswith(p) for f in files)}
    assert unpinned == {"wind/", "edp/", "bearings/", "simulated/"}
    assert all(re.match(r"https://.*/[0-9a-f]{40}/", pinned.address) for pinned in files)


def test_the_pinned_hashes_are_those_of_the_data(data):
    pinned = {f.file: f.hash for f in pinned_files() if f.file != "odds/speech.npz"}
    assert {file: sha256((data / file).read_bytes()) for file in pinned} == pinned
