"""`turbinewatch install`, `deploy`, `rollback` and `alarms`"""

import glob
import os
from pathlib import Path

import click

from turbinewatch.cli.settings import BROKER_OPTIONS, takes_settings
from turbinewatch.cli.shared import PATH, check_outputs
from turbinewatch.daemon.config import Config, Settings
from turbinewatch.errors import UserError
from turbinewatch.files import atomic_write

_asset = click.option("--asset", metavar="NAME", help="Replace this asset's own model.")


@click.command()
@takes_settings("model", *BROKER_OPTIONS, "listen", "device")
@click.option("--instance", metavar="NAME", help="Set up turbinewatch@NAME, beside any others.")
@click.option("--root", type=PATH, default="/", help="Only write the files, under this folder.")
@click.option("--dry-run", is_flag=True, help="Show the steps, and change nothing.")
def install(settings: Settings, instance: str | None, root: Path, dry_run: bool) -> None:
    """Set up and start the systemd service. An existing config is never overwritten."""
    from turbinewatch.operations.install import check_host, plan

    try:
        steps = plan(settings.load(), instance, root.resolve())
        if not dry_run and root.resolve() == Path("/"):
            check_host()
        os.umask(0o022)
        for step in steps:
            click.echo(f"{'would ' * dry_run}{step.description}")
            if not dry_run:
                step.run()
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}") from error


@click.command()
@click.argument("new_model", metavar="MODEL", type=PATH)
@takes_settings("model", "listen", installed=True)
@_asset
@click.option("--force", is_flag=True, help="Even with sensors missing, or no daemon running.")
def deploy(new_model: Path, settings: Settings, asset: str | None, force: bool) -> None:
    """Verify MODEL, swap it into the running daemon, and wait until it runs."""
    from turbinewatch.operations.deploy import deploy

    config = settings.read()
    deploy(new_model, _target(config, asset), config.listen, force, click.echo)


@click.command()
@takes_settings("model", "listen", installed=True)
@_asset
def rollback(settings: Settings, asset: str | None) -> None:
    """Undo the last deploy."""
    from turbinewatch.operations.deploy import rollback

    config = settings.read()
    rollback(_target(config, asset), config.listen, click.echo)


@click.command()
@takes_settings("state_dir", installed=True)
@click.option("--asset", metavar="NAME", help="Only this asset's.")
@click.option("--last", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@click.option("-o", "--output", type=PATH, help="Write them to this CSV file.")
def alarms(settings: Settings, asset: str | None, last: int | None, output: Path | None) -> None:
    """List the daemon's alarms, oldest first."""
    from turbinewatch.outputs.alarm_file import FILE_NAME
    from turbinewatch.outputs.alarm_log import read_alarms
    from turbinewatch.outputs.alarm_table import alarm_csv, alarm_lines

    folder = Path(settings.read().state_dir).expanduser()
    check_outputs([output], [folder / FILE_NAME, settings.file])
    found = read_alarms(folder, asset, last or -1)[::-1]
    if output:
        with atomic_write(output) as stream:
            stream.write(alarm_csv(found))
        click.echo(f"Wrote {len(found):,} alarms to {output}", err=True)
    else:
        click.echo("\n".join(alarm_lines(found)) if found else "No alarms")


def _target(config: Config, asset: str | None) -> Path:
    if not (file := config.model_file_for(asset) if asset else config.model):
        lack = f"the config gives {asset!r} no model" if asset and config.model_files else ""
        raise UserError(lack or "no model to replace: pass the daemon's --config, or its --model")
    if asset:
        users = [key for key, own in config.asset_models.items() if _same_file(own, file)]
        if _same_file(config.model, file) or not set(users) <= {asset, glob.escape(asset)}:
            raise UserError(
                f"{asset!r} has no model file of its own, and other assets may run {file}; give it "
                f"one under [asset_models] and reload, or replace that file with --model {file}"
            )
    return Path(file)


def _same_file(one: str, other: str) -> bool:
    return bool(one) and Path(one).resolve() == Path(other).resolve()
