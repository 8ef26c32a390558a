import subprocess

import pytest

import support
import telemetry
from support import eventually, turbinewatch

PASSWORD = "correct horse"


@pytest.fixture(scope="module")
def keys(program, tmp_path_factory):
    """Two authorities; the first signs the broker and the client, the second the stranger."""
    folder = tmp_path_factory.mktemp("keys")
    for name, signer in (
        *[("ca", None), ("other-ca", None)],
        *[("broker", "ca"), ("client", "ca"), ("stranger", "other-ca")],
    ):
        command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        command += f" -subj /CN={name} -keyout {name}.key -out {name}.crt"
        if signer:
            command += f" -CA {signer}.crt -CAkey {signer}.key -addext subjectAltName=IP:127.0.0.1"
        else:
            command += " -addext keyUsage=keyCertSign"
        subprocess.run(
            [program("openssl"), *command.split()], cwd=folder, check=True, capture_output=True
        )
    command = [program("mosquitto_passwd"), "-b", "-c", folder / "users", "monitor", PASSWORD]
    subprocess.run(command, check=True)
    (folder / "password").write_text(f"{PASSWORD}\n")
    (folder / "wrong").write_text("battery staple\n")
    return folder


@pytest.fixture(scope="module")
def settings(keys):
    return (
        f"cafile {keys}/ca.crt\ncertfile {keys}/broker.crt\nkeyfile {keys}/broker.key\n"
        f"require_certificate true\npassword_file {keys}/users"
    )


def login(keys, port, password="password", ca="ca", client="client", host="127.0.0.1"):
    flags = [f"--broker=mqtts://{host}:{port}", "--username=monitor"]
    flags += [f"--password-file={keys / password}", f"--ca-file={keys}/{ca}.crt"]
    certificate = [f"--cert-file={keys}/{client}.crt", f"--key-file={keys}/{client}.key"]
    return flags + certificate * bool(client)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_telemetry_flows_over_tls_and_across_a_reconnect(
    keys, settings, version, later, model_file, program, tmp_path
):
    def secure(client):
        client.tls_set(f"{keys}/ca.crt", f"{keys}/client.crt", f"{keys}/client.key")
        client.username_pw_set("monitor", PASSWORD)

    port, messages = support.free_port(), telemetry.messages(later(1000, 2))
    (config := tmp_path / "config.toml").write_text(f'mqtt_version = "{version}"')
    arguments = "--config", config, "--model", model_file, *login(keys, port)
    with support.daemon(tmp_path, *arguments, ready=False) as daemon:
        for end in 1000, 2000:
            with support.mosquitto(program("mosquitto"), tmp_path, port, settings) as broker:
                eventually(lambda: daemon.value("mqtt_connected"))
                telemetry.publish(broker, messages[end - 1000 : end], prepare=secure)
                daemon.wait_for_samples(end)
            eventually(lambda: not daemon.value("mqtt_connected"))
        assert daemon.value("messages_rejected_total") == 0
        assert PASSWORD not in daemon.log + support.fetch(daemon.url)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"password": "wrong"}, "refused the login"),
        ({"ca": "other-ca"}, "certificate is not trusted"),
        ({"host": "localhost"}, "certificate is not trusted"),
        ({"client": "stranger"}, "refused the client certificate"),
        ({"client": ""}, "refused the client certificate"),
    ],
)
def test_each_mistake_is_named(keys, settings, mistake, cause, model_file, program, tmp_path):
    port = support.free_port()
    arguments = "--model", model_file, *login(keys, port, **mistake)
    with (
        support.mosquitto(program("mosquitto"), tmp_path, port, settings),
        support.daemon(tmp_path, *arguments, ready=False) as daemon,
    ):
        eventually(lambda: cause in daemon.log)
        assert daemon.value("mqtt_connected") == 0
        assert "battery" not in daemon.log


@pytest.fixture(scope="module")
def recipe_keys(program, tmp_path_factory):
    """As mosquitto-tls(7) makes them: no key usage, no key identifiers, and the name in the CN."""
    folder = tmp_path_factory.mktemp("recipe")
    commands = [
        f"req -new -x509 -days 2 -extensions v3_ca -keyout {name}.key -out {name}.crt"
        f" -nodes -subj /CN={name}"
        for name in ("ca", "other-ca")
    ]
    for name in "localhost", "client":
        commands += [
            f"genrsa -out {name}.key 2048",
            f"req -out {name}.csr -key {name}.key -new -subj /CN={name}",
            f"x509 -req -in {name}.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out {name}.crt",
        ]
    for command in commands:
        subprocess.run(
            [program("openssl"), *command.split()], cwd=folder, check=True, capture_output=True
        )
    return folder


def test_mosquittos_own_recipe_works_and_is_still_verified(recipe_keys, program, tmp_path):
    """Python refuses these certificates by default from 3.13 on."""
    keys, port = recipe_keys, support.free_port()
    settings = (
        f"cafile {keys}/ca.crt\ncertfile {keys}/localhost.crt\nkeyfile {keys}/localhost.key\n"
        "require_certificate true\nuse_identity_as_username true"
    )
    (rows := tmp_path / "rows.csv").write_text("time,flow\n2024-01-01 00:00,1\n2024-01-01 00:10,2")

    def replay(host, ca):
        flags = [f"--broker=mqtts://{host}:{port}", f"--ca-file={keys}/{ca}.crt", "--speed=0"]
        flags += [f"--cert-file={keys}/client.crt", f"--key-file={keys}/client.key"]
        done = turbinewatch("replay", rows, *flags, check=False)
        return done.stdout + done.stderr

    with support.mosquitto(program("mosquitto"), tmp_path, port, settings):
        assert "Published 2 messages" in replay("localhost", "ca")
        assert "mismatch" in replay("127.0.0.1", "ca")
        assert "certificate chain" in replay("localhost", "other-ca")


def test_a_password_in_the_wrong_place_is_not_repeated():
    for flags in (
        ["--broker=mqtt://me:hunter2@127.0.0.1"],
        ["--username=me", "--password-file=hunter2"],
    ):
        done = turbinewatch("check", *flags, check=False)
        assert "password_file" in done.stderr
        assert "hunter2" not in done.stderr
