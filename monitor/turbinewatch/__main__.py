import signal
import sys


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        # Held until the daemon can reload. It would otherwise end the process during its imports.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    from turbinewatch import cli

    cli.main(prog_name="turbinewatch")


if __name__ == "__main__":
    main()
