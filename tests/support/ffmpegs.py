"""What ffmpeg says of a file, and a stand-in for it."""

import subprocess
import sys
from pathlib import Path

from lightstudio.formats.ffmpeg import find_ffmpeg


def facts_of(path):
    return subprocess.run([find_ffmpeg(), "-i", path], capture_output=True, text=True).stderr


def stand_in(monkeypatch, encoders, failure=None):
    """An ffmpeg that lists these encoders, logs its calls, and has x264 or x265 play NVENC."""
    script = Path("ffmpeg").absolute()
    script.write_text(f"""#!{sys.executable}
import os, re, sys
if "-encoders" in sys.argv:
    sys.exit(print(*(f" V....D {{name}} An encoder" for name in {encoders!r}), sep="\\n"))
call = " ".join(sys.argv[1:])
print(call, file=open("calls", "a"), flush=True)
if {failure!r} and re.search("nvenc|svt", call):
    sys.exit({failure!r})
call = re.sub(r"h264_nvenc.*-b:v 0", "libx264", call)
call = re.sub(r"(hevc|av1)_nvenc.*-b:v 0", "libx265", call)
os.execv({find_ffmpeg()!r}, ["ffmpeg", *call.split()])
""")
    script.chmod(0o755)
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(script))
