"""The generated ABI, judged by the C++ compiler and not by the generator's own reading."""

import ctypes
import os
import re
import runpy
import shlex
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from support.helpers import ROOT

from lightstudio.native import abi, structs
from lightstudio.native.device import CpuDevice

HEADER = (ROOT / "kernels/lightstudio.h").read_text()
GENERATOR = ROOT / "kernels/tools/generate_abi.py"
PRELUDE = """
#include <stddef.h>
#include <type_traits>
// Python does not tell const from mutable, nor one opaque handle from another.
struct handle;
template <class T, class = void> struct Target { using type = handle; };
template <class T> struct Target<T, std::void_t<decltype(sizeof(T))>> { using type = T; };
template <> struct Target<void> { using type = void; };
template <class T> struct Plain { using type = T; };
template <class T> struct Plain<T*> { using type = typename Target<std::remove_cv_t<T>>::type*; };
template <class T, size_t N> struct Plain<T[N]> { using type = typename Plain<T>::type[N]; };
template <class C, class Python>
constexpr bool same = std::is_same_v<typename Plain<C>::type, Python>;
"""


def c_name(kind):
    return "ls" + re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", kind.__name__)


def c_scalar(dtype):
    return {"float32": "float", "float64": "double"}.get(dtype.name, f"{dtype.name}_t")


def c_type(kind, pointer=None):
    if issubclass(kind, ctypes.Array):
        return f"{c_type(kind._type_, pointer)}[{kind._length_}]"
    if kind is structs.ADDRESS:
        return f"{c_type(pointer.element)}*" if pointer.element else "void*"
    if kind is ctypes.c_void_p:
        return "handle*"
    return c_name(kind) if issubclass(kind, structs.Struct) else c_scalar(np.dtype(kind))


def claims_about(struct):
    name = c_name(struct)
    fields = [stored.lstrip("_") for stored, _ in struct._fields_]
    yield f"static_assert(sizeof({name}) == {ctypes.sizeof(struct)});"
    # A structured binding must name every field, even one that would fit in the padding.
    yield f"void count_fields({name} it) {{ auto [{', '.join(f'_{f}' for f in fields)}] = it; }}"
    for field, (stored, kind) in zip(fields, struct._fields_, strict=True):
        offset, python = getattr(struct, stored).offset, c_type(kind, vars(struct)[field])
        yield f'static_assert(offsetof({name}, {field}) == {offset}, "{field} has moved");'
        yield f'static_assert(same<decltype({name}::{field}), {python}>, "{field} has changed");'


def claims(module):
    """All that a module says of the header, as C++ that compiles only if it is true."""
    for name, value in module.items():
        if isinstance(value, int):
            yield f"static_assert(LS_{name} == {value});"
        elif isinstance(value, type) and issubclass(value, structs.Struct):
            yield from claims_about(value)
    for stage, args in module["STAGES"].items():
        yield f"ls_status (*call_{stage})(ls_context*, const {c_name(args)}*) = ls_{stage};"


def objections(header, module):
    Path("lightstudio.h").write_text(header)
    source = "\n".join(['#include "lightstudio.h"', PRELUDE, *claims(module)])
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    command = [*compiler, "-std=c++17", "-fsyntax-only", "-w", "-I.", "-xc++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert bool(done.returncode) == bool(done.stderr)
    return done.stderr


def header_with(fields):
    return f"{HEADER}\ntypedef struct {{\n  {fields}\n}} ls_example_args;\n"


def generate(header):
    Path("given.h").write_text(header)
    command = sys.executable, GENERATOR, "given.h", "generated.py"
    return subprocess.run(command, capture_output=True, text=True).stderr


def test_python_and_c_agree():
    assert objections(HEADER, vars(abi)) == ""


def test_a_named_enum_drops_the_prefix_that_its_members_share():
    assert (abi.Packing.YUV420, abi.Format.HALVES) == (abi.PACK_YUV420, abi.HALVES)


EXAMPLE = "const float* planes; float near, far; float gain;"


@pytest.mark.parametrize(
    ("old", "new", "objection"),
    [
        ("near, far", "far, near", "near has moved"),
        ("gain", "boost", "gain"),
        ("float gain", "int32_t gain", "gain has changed"),
        ("float* planes", "uint32_t* planes", "planes has changed"),
        ("gain;", "gain, in_the_padding;", "count_fields|decomposes|binds to"),
    ],
)
def test_the_compiler_sees_a_difference(old, new, objection):
    assert generate(header_with(EXAMPLE)) == ""
    module = runpy.run_path("generated.py")
    assert objections(header_with(EXAMPLE), module) == ""
    assert re.search(objection, objections(header_with(EXAMPLE.replace(old, new)), module))


@pytest.mark.parametrize(
    "fields",
    [
        "int count;",
        "float matrix[3][3];",
        "int32_t flag : 1;",
        "float* first, second;",
        "float values[LS_UNKNOWN];",
        "float values[7 / 2];",
        "float lambda;",
        "union { float real; int32_t whole; };",
        "#if 0\n  float unused;\n#endif",
    ],
)
def test_the_generator_stops_at_what_it_cannot_read(fields):
    assert generate(header_with(fields)).startswith("given.h: ")
    assert not Path("generated.py").exists()


def test_fields_are_set_by_name_alone():
    with pytest.raises(TypeError, match="positional"):
        abi.Level(4, 3)
    with pytest.raises(AttributeError, match="widht"):
        abi.Level(widht=4)
    pyramid = abi.Pyramid()
    with pytest.raises(AttributeError, match="widht"):
        pyramid.level[0].widht = 4
    with pytest.raises(RuntimeError, match="positional"):
        pyramid.level[0] = 4, 3


def test_a_pointer_takes_only_a_buffer_of_its_type():
    device = CpuDevice(1)
    keys = device.empty((2, 3), np.uint64)
    assert (keys.shape, keys.dtype) == ((2, 3), np.uint64)
    assert abi.SortArgs(keys=keys).keys
    assert not abi.SortArgs(keys=None).keys
    with pytest.raises(TypeError, match=r"SortArgs\.keys takes a buffer of uint64, not of float32"):
        abi.SortArgs(keys=device.empty(6, np.float32))
    with pytest.raises(TypeError, match="takes a Buffer or None, not int"):
        abi.SortArgs(keys=keys.address)


def test_a_struct_keeps_its_buffers_alive_until_they_are_replaced():
    planes = CpuDevice(1).empty(4, np.float32)
    array = weakref.ref(planes.array)
    args = abi.ArrangeArgs(source=abi.Cloud(planes=planes))
    args.arranged.planes = planes
    del planes
    args.arranged.planes = None
    assert array() is not None
    args.source = abi.Cloud()
    assert array() is None


def test_a_stage_can_work_on_some_rows_of_a_buffer(device):
    keys = device.upload(np.arange(9, 0, -1, dtype=np.uint64).reshape(3, 3))
    args = abi.SortArgs(keys=keys.rows(1, 2), spare=device.empty(3, np.uint64), count=3)
    device.run("sort", args)
    assert device.download(keys).tolist() == [[9, 8, 7], [4, 5, 6], [3, 2, 1]]
    with pytest.raises(IndexError, match="no rows 2 to 4"):
        keys.rows(2, 4)
