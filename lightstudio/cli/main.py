"""The entry point: the list of commands, and how failures become messages and exit statuses."""

import signal
import sys
from types import FrameType
from typing import NoReturn

import click

from lightstudio.cli import captures, check, doctor, init, pictures, render, segments, train, web
from lightstudio.cli.console import Stopped, say, show_notes
from lightstudio.core.errors import LightstudioError, reason
from lightstudio.core.signals import STOP_SIGNALS


@click.group(
    commands=[
        init.init,
        pictures.depth,
        render.render,
        pictures.trace,
        render.still,
        render.sheet,
        web.preview,
        web.export,
        train.train,
        captures.info,
        captures.prune,
        check.check,
        check.verify,
        check.diff,
        segments.segments,
        init.schema,
        doctor.doctor,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="lightstudio", message="lightstudio %(version)s")
def commands() -> None:
    """Turns pictures and Gaussian-splat captures into films made of points of light.

    Start with: lightstudio render photo.jpg
    """


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    # A second Ctrl-C must not interrupt the clean-up.
    for other in STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    raise Stopped(number)


def run(arguments: list[str]) -> int:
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


def main() -> NoReturn:
    for number in STOP_SIGNALS:
        # Leave SIGHUP alone if it is already ignored, as under nohup.
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _stop)
    sys.exit(run(sys.argv[1:]))
