"""Compiling for a GPU, which needs NVRTC and no card."""

import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from support.effect_rig import COPY, Rig, write_effect

from lightstudio.core.errors import DeviceError, InputError
from lightstudio.native.cards import Cards
from lightstudio.native.cuda import CudaDevice

FUTURE_CARD = 999


@pytest.fixture
def compile_source():
    pytest.importorskip("cuda.bindings")
    from lightstudio.effects import nvrtc

    try:
        nvrtc._load()
    except DeviceError as error:
        pytest.skip(str(error))

    def compile_source(source, capability=90):
        Path("node.cu").write_text(source)
        return nvrtc.compile_for(capability, Path("node.cu"), "node")

    return compile_source


def test_a_known_card_gets_machine_code(compile_source):
    name, module = compile_source(f"#include <cuda_fp16.h>\n{COPY}")
    assert (name, module[:4]) == (b"node", b"\x7fELF")
    assert b"ls_signature" in module


def test_a_newer_card_gets_ptx_that_neither_fuses_nor_flushes(compile_source):
    kernel = "__global__ void node(float* x) { x[0] = (x[1] * x[2] + x[3]) / x[4]; }"
    name, ptx = compile_source(kernel, FUTURE_CARD)
    assert name == b"_Z4nodePf"
    for instruction in b"mul.rn.f32", b"add.rn.f32", b"div.rn.f32":
        assert instruction in ptx


@pytest.mark.parametrize(("card", "driver"), [(61, (13, 0)), (86, (12, 4))])
def test_an_nvrtc_that_is_too_new_names_the_extra_that_suits(monkeypatch, card, driver):
    nvrtc = pytest.importorskip("lightstudio.effects.nvrtc")
    monkeypatch.setattr(nvrtc, "_load", lambda: (13, 0))
    monkeypatch.setattr(nvrtc, "find_cards", lambda: Cards((card,), driver))
    with pytest.raises(DeviceError, match=r"NVRTC 13 is too new.*nvidia-cuda-nvrtc-cu12"):
        nvrtc.compile_for(card, Path("node.cu"), "node")


def test_an_error_names_its_line(compile_source):
    with pytest.raises(InputError, match=r'node\.cu\(2\): error: identifier "oops"'):
        compile_source("__global__ void node() {\n  oops;\n}")


def test_missing_bindings_are_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "lightstudio.effects.gpu", raising=False)
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    with pytest.raises(DeviceError, match="pip install 'cuda-bindings"):
        Rig(Mock(CudaDevice), write_effect()).run()
