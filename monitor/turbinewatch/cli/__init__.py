"""The command line. Each command imports what it needs when it runs, so the daemon stays small."""

from typing import Any

import click

from turbinewatch.cli import benchmark, listen, operate, run, score, simulate, speed, train
from turbinewatch.errors import UserError
from turbinewatch.memory_cap import OUT_OF_MEMORY

benchmark.benchmark.add_command(speed.speed)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (UserError, MemoryError) as error:
            # A reader that runs short would otherwise blame its file.
            cause = "out of memory" if _is_for_lack_of_memory(error) else str(error)
            raise click.ClickException(" ".join(cause.splitlines())) from error


def _is_for_lack_of_memory(error: BaseException) -> bool:
    if error.__cause__ and _is_for_lack_of_memory(error.__cause__):
        return True
    if isinstance(error, UserError):
        return False
    return isinstance(error, MemoryError) or bool(OUT_OF_MEMORY.search(str(error)))


@click.group(
    cls=_Commands,
    commands=[
        *(train.train, score.score, run.run, run.check, listen.probe, listen.record),
        *(operate.install, operate.deploy, operate.rollback, operate.alarms),
        *(simulate.simulate, simulate.replay, simulate.demo, benchmark.benchmark),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="turbinewatch")
def main() -> None:
    """Learn a machine's healthy behaviour from history, and raise alarms on live telemetry."""
