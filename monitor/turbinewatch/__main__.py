import signal
import sys

from turbinewatch.memory_cap import watch_if_capped


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        # Held until the daemon can reload. It would otherwise end the process during its imports.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    elif sys.argv[1:2] in (["train"], ["score"]):
        watch_if_capped(is_training=sys.argv[1] == "train")
    from turbinewatch import cli

    cli.main(prog_name="turbinewatch")


if __name__ == "__main__":
    main()
