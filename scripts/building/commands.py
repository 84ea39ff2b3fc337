"""Runs the build's programs, and shows their output only if they fail."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).absolute().parents[2]


class BuildError(Exception):
    pass


def say(text: str) -> None:
    sys.stderr.write(f"{text}\n")  # in one piece, since threads share it


def run(*command: str | Path, **variables: str) -> str:
    try:
        done = subprocess.run(
            command,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise BuildError(f"{command[0]}: {error.strerror}") from None
    if done.returncode:
        raise BuildError(f"{Path(command[0]).name} failed:\n{done.stdout.rstrip()}")
    return done.stdout


def pip_install(python: Path, *arguments: str | Path) -> None:
    # Python compiles just the modules that it uses, unless it may not keep them.
    lazily = [] if os.environ.get("PYTHONDONTWRITEBYTECODE") else ["--no-compile"]
    run(python, "-m", "pip", "install", "--disable-pip-version-check", *lazily, *arguments)


def lines_of(record: Path) -> list[str]:
    return record.read_text().splitlines() if record.is_file() else []


@contextmanager
def errors_reported() -> Iterator[None]:
    try:
        yield
    except BuildError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
