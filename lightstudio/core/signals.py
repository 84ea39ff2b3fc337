"""The signals that stop a command."""

import signal

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT


class Stopped(BaseException):
    """Raised on a stop signal. Like KeyboardInterrupt, it passes through `except Exception`."""
