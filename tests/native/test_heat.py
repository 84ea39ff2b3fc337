"""The guard against heat, with a scripted sensor and a clock that only it moves."""

import subprocess
import sys
from itertools import chain, repeat
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.helpers import small_score

from lightstudio import DeviceError
from lightstudio.cli import console
from lightstudio.native import heat
from lightstudio.native.heat import HeatGuard, guard_for
from lightstudio.render.renderer import Renderer


@pytest.fixture
def clock(monkeypatch):
    def sleep(seconds):
        clock.now += seconds

    clock = SimpleNamespace(now=100.0, sleep=sleep, monotonic=lambda: clock.now)
    monkeypatch.setattr(heat, "time", clock)
    return clock


def scripted(*readings):
    """The last reading holds."""
    return chain(readings, repeat(readings[-1])).__next__


@pytest.mark.parametrize(
    ("readings", "paused"),
    [
        ([85], 0),
        ([86, 90, 85, 81, 80, 99], 2),
        ([86, 84], 21),
        ([99] * 200 + [80], 100),
        ([86, None, 99], 0.5),
    ],
    ids=["at the limit", "until 5 cooler", "no cooler", "never while over", "a failed sensor"],
)
def test_it_pauses_until_the_card_has_cooled(clock, readings, paused):
    HeatGuard(scripted(*readings), 85).check()
    assert clock.now - 100 == paused


def test_a_limit_under_the_idle_temperature_stops_with_the_cause(clock):
    with pytest.raises(DeviceError, match=r"stays at 41 °C even at rest.*raise --max-temp"):
        HeatGuard(scripted(44, 42, 41), 30).check()
    assert clock.now - 100 < 125


@pytest.mark.parametrize("call", ["nvmlDeviceGetTemperatureV", "nvmlDeviceGetTemperature"])
def test_either_of_nvmls_calls_is_enough(monkeypatch, call):
    class NVMLError(Exception):
        pass

    def too_new_for_the_driver(card, sensor):
        raise NVMLError

    nvml = SimpleNamespace(NVMLError=NVMLError, NVML_TEMPERATURE_GPU=0, nvmlInit=lambda: None)
    nvml.nvmlDeviceGetHandleByPciBusId = str
    nvml.nvmlDeviceGetTemperatureV = too_new_for_the_driver
    setattr(nvml, call, lambda card, sensor: 57)
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    assert heat.sensor_of.__wrapped__("bus")() == 57


def test_it_reads_twice_a_second_however_fast_the_frames(clock):
    guard, seen = HeatGuard(scripted(50, 60, 70), 85), []
    for _ in range(5):
        guard.check()
        seen.append(guard.temperature)
        clock.sleep(0.25)
    assert seen == [50, 50, 60, 60, 70]


@pytest.mark.parametrize("options", [[], ["--resume"]])
def test_a_hot_render_draws_nothing_and_changes_no_frame(cli, clock, store, monkeypatch, options):
    def start(*given, real=Renderer.start):
        events.append("frame")
        clock.sleep(1)
        return real(*given)

    def sensor():
        events.append(reading := readings())
        return reading

    score = small_score()
    score.write_text(score.read_text().replace("duration = 1", "duration = 3"))
    assert cli("render", score, "--hashes", "cool")[0] == 0
    events, readings = [], scripted(60, 71, 69, 66, 64)
    monkeypatch.setattr(Renderer, "start", start)
    monkeypatch.setattr(heat, "guard_for", lambda device, limit: HeatGuard(sensor, limit))
    monkeypatch.setattr(console, "LINE_EVERY", 0)
    status, said = cli("render", score, "--hashes", "hot", "--max-temp", 70, *options)
    assert (status, Path("hot").read_text()) == (0, Path("cool").read_text())
    assert events[events.index(71) :][:4] == [71, 69, 66, 64]
    for line in "over 70 °C", "  60 °C\n", "  69 °C, paused to cool\n", "  64 °C\n":
        assert line in said


def test_with_no_sensor_it_says_so_only_when_asked_for(cli):
    render = "render", small_score(), "--hashes", "sums", "--device", "cpu"
    assert "max-temp" not in cli(*render)[1]
    assert "--max-temp needs a GPU" in cli(*render, "--max-temp", 70)[1]


def test_it_reads_a_real_card(cuda):
    guard = guard_for(cuda, 120)
    guard.check()
    query = [
        "nvidia-smi",
        f"--id={cuda.bus}",
        "--query-gpu=temperature.gpu",
        "--format=csv,noheader",
    ]
    assert guard.temperature == pytest.approx(int(subprocess.check_output(query)), abs=8)
