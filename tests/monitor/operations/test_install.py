import subprocess

from support import turbinewatch
from turbinewatch.operations.install import SHIPPED


def test_install_shows_its_steps_keeps_secrets_and_never_overwrites(model_file, program, tmp_path):
    root, etc = tmp_path / "root", tmp_path / "root/etc/turbinewatch"
    (tmp_path / "secret").write_text("hunter2")
    arguments = "install", "--root", root, "--model", model_file
    login = "--username", "me", "--password-file", tmp_path / "secret"
    assert f"would write {etc}/model.onnx" in turbinewatch(*arguments, "--dry-run").stdout
    assert not root.exists()

    turbinewatch(*arguments, *login)
    assert (etc / "secrets/password").stat().st_mode & 0o777 == 0o600
    assert "valid" in turbinewatch("check", "--config", etc / "turbinewatch.toml").stdout
    edited = etc / "turbinewatch.toml", etc / "deploy/prometheus/alerts.yml"
    for path in edited:
        path.write_text("# mine")
    turbinewatch(*arguments, "--broker", "other")
    assert [path.read_text() for path in edited] == ["# mine", "# mine"]

    turbinewatch(*arguments, "--instance", "north", "--listen", ":9741", "--device", "gpu")
    assert "/var/lib/turbinewatch-north" in (etc / "north/turbinewatch.toml").read_text()
    units = root / "etc/systemd/system"
    drop_in = (units / "turbinewatch@north.service.d/gpu.conf").read_text().splitlines()
    # Wants, because Requires would keep a host with another maker's GPU from starting.
    waits = {f"{key}=modprobe@nvidia-uvm.service" for key in ("Wants", "After")}
    assert {line for line in drop_in if "modprobe@" in line} == waits
    for unit in "turbinewatch.service", "turbinewatch@north.service":
        analyze = program("systemd-analyze")
        subprocess.run([analyze, "verify", "--recursive-errors=no", units / unit], check=True)
        gate = [analyze, "security", "--offline=true", "--threshold=20", units / unit]
        subprocess.run(gate, check=True, capture_output=True)


def test_the_template_differs_from_the_unit_only_in_its_instance():
    template = (SHIPPED / "systemd/turbinewatch@.service").read_text()
    plain = template.replace("%i/", "").replace("-%i", "").replace(" %i", "")
    assert plain == (SHIPPED / "systemd/turbinewatch.service").read_text()
