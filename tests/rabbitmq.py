"""A real RabbitMQ with its MQTT plug-in and its stock MQTT settings, all on loopback."""

import json
from contextlib import contextmanager

from support import accepts, eventually, free_port, running


@contextmanager
def rabbitmq(prefix, folder, definitions):
    """`prefix` is a conda environment with rabbitmq-server. Yields the broker's URL."""
    port, epmd_port, node = free_port(), free_port(), "turbinewatch@localhost"
    (folder / "definitions.json").write_text(json.dumps(definitions))
    (folder / "enabled_plugins").write_text("[rabbitmq_mqtt].")
    (folder / "rabbitmq.conf").write_text(
        f"listeners.tcp = none\nmqtt.listeners.tcp.1 = 127.0.0.1:{port}\n"
        f"load_definitions = {folder}/definitions.json\n"
    )
    environment = {
        "PATH": f"{prefix}/bin:/usr/bin:/bin",
        "HOME": folder,
        "LANG": "C.UTF-8",
        "ERL_EPMD_PORT": epmd_port,
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        # Also for the Erlang helpers that RabbitMQ starts.
        "ERL_FLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
        # A node that is named from the start does not try its distribution port on every interface.
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"-sname {node} +sbwt none +sbwtdcpu none",
        "RABBITMQ_NODENAME": node,
        "RABBITMQ_CONFIG_FILE": folder / "rabbitmq.conf",
        "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "enabled_plugins",
        "RABBITMQ_MNESIA_BASE": folder / "data",
        "RABBITMQ_LOG_BASE": folder,
    }
    command = ["env", "-i", "-C", folder, *(f"{key}={value}" for key, value in environment.items())]
    with running([*command, prefix / "bin/epmd"], folder / "epmd.log"):
        eventually(lambda: accepts(epmd_port))
        with running([*command, prefix / "lib/rabbitmq/sbin/rabbitmq-server"], folder / "out.log"):
            eventually(lambda: accepts(port))
            yield f"mqtt://127.0.0.1:{port}"
