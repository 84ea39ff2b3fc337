"""The entry point, and how failures become messages and exit statuses.

It imports little, so that what is slow outside Python can start before the rest is imported.
"""

import atexit
import ctypes
import os
import signal
import sys
from contextlib import suppress
from types import FrameType
from typing import NoReturn

from lightstudio.cli.warm_up import warm_up
from lightstudio.cli.wind_down import own_the_process
from lightstudio.core.errors import LightstudioError, reason
from lightstudio.core.signals import STOP_SIGNALS, Stopped

# Every call of a kernel and every write to ffmpeg ends in a wait for the interpreter. While another
# thread loads a shot, each of those would last Python's default of 5 ms.
SWITCH_INTERVAL = 0.0002  # seconds


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    # A second Ctrl-C must not interrupt the clean-up.
    for other in STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    raise Stopped(number)


def run(arguments: list[str]) -> int:
    import click

    from lightstudio.cli.commands import commands
    from lightstudio.cli.console import say, show_notes

    show_notes()
    try:
        return commands.main(arguments, "lightstudio", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except LightstudioError as error:
        say(f"error: {error}")
        return error.exit_status
    except OSError as error:
        say(f"error: {error.filename or 'a file'}: {reason(error)}")
        return 1
    except MemoryError:
        say("error: out of memory: use a smaller --size or smaller pictures")
        return 1
    except Stopped as stopped:
        say("interrupted: no partial file was left")
        return 128 + int(stopped.args[0])


def _exit_at_once(statuses: list[int]) -> None:
    """Skips freeing each object and each buffer of a GPU, which the system does far sooner."""
    with suppress(OSError, ValueError):  # which Python then meets again, and reports
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        if statuses:
            ctypes.CDLL(None).fflush(None)  # a user's kernel may have printed
            os._exit(statuses[0])


def main() -> NoReturn:
    statuses: list[int] = []
    atexit.register(_exit_at_once, statuses)  # first, so that it follows every other clean-up
    sys.setswitchinterval(SWITCH_INTERVAL)
    own_the_process()
    for number in STOP_SIGNALS:
        # Leave SIGHUP alone if it is already ignored, as under nohup.
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        warm_up(sys.argv[1:])
        statuses.append(run(sys.argv[1:]))
    except Stopped as stopped:  # before the command had started
        statuses.append(128 + int(stopped.args[0]))
    sys.exit(statuses[0])
