"""The `cuda` table: each function, wrapper and dtype, by the values that a kernel sees."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.effect_rig import (
    COPY,
    COPYING,
    PIXEL,
    Rig,
    launcher_of,
    noise,
    outputs_of,
    write_effect,
)

from lightstudio import InputError
from lightstudio.native.device import CpuDevice

LANES = {
    "bool": (np.bool_, [1], [True]),
    "uchar": (np.uint8, [1, 4], [255, 0, 7, 128]),
    "half": (np.float16, [1, 2, 3, 4], [0.1, -65504, 6e-8, 2049]),
    "float": (np.float32, [1, 2, 3, 4], [0.1, -3e38, 1e-45, 16777217]),
    "double": (np.float64, [1, 2, 3, 4], [0.1, -1e300, 5e-324, 16777217]),
    "int": (np.int32, [1, 2, 3, 4], [-(2**31), 2**31 - 1, -1, 7]),
    "uint": (np.uint32, [1, 2, 3, 4], [2**32 - 1, 0, 2**31, 7]),
    "int64": (np.int64, [1], [-(2**62) - 1]),
    "uint64": (np.uint64, [1], [2**63 - 3]),
}
DTYPES = {
    stem + str(count) * (count > 1): np.array(values[:count], lane)
    for stem, (lane, counts, values) in LANES.items()
    for count in counts
}
TEXTURED = {name: one for name, one in DTYPES.items() if len(one) != 3 and one.nbytes <= 16}
TYPES = """
#include <cuda_fp16.h>
#include <stdint.h>
typedef unsigned char uchar;
typedef unsigned int uint;
typedef int64_t int64;
typedef uint64_t uint64;
struct half3 { half x, y, z; };
struct half4 { half x, y, z, w; };
"""


def kernel_of(parameters, body):
    return f'{TYPES}extern "C" __global__ void node({", ".join(parameters)}) {{\n{body}\n}}\n'


def launch_of(args, rest="block = { 1 }, grid = { 1 }"):
    return f"\nreturn cuda.kernel({{ args = {{ {', '.join(args)} }}, {rest} }})"


def numbers_in(name):
    values = LANES[name if name in LANES else name[:-1]][2][: len(DTYPES[name])]
    return ", ".join(str(value).lower() for value in values)


def test_the_table_has_25_dtypes_and_each_says_its_size():
    args = (f"cuda.int2(cuda.{name}.lanes, cuda.{name}.bits)" for name in DTYPES)
    packed = launcher_of(f"outputs.A = cuda.empty(1, cuda.int){launch_of(args)}")()[1]
    sizes = [[len(one), 8 * one.itemsize] for one in DTYPES.values()]
    assert (len(sizes), np.frombuffer(packed, np.int32).reshape(-1, 2).tolist()) == (25, sizes)


@pytest.mark.parametrize("written", ["cuda.{name}({numbers})", "cuda.{name}(inputs.{name})"])
def test_every_dtype_passes_by_value(device, written):
    kernel = kernel_of(
        (f"{name} given_{name}, {name}* out_{name}" for name in DTYPES),
        "\n".join(f"out_{name}[1] = given_{name};" for name in DTYPES),
    )
    body = "\n".join(f"outputs.{name} = cuda.empty({{ 2 }}, cuda.{name})" for name in DTYPES)
    body += launch_of(
        f"{written.format(name=name, numbers=numbers_in(name))}, cuda.array(outputs.{name})"
        for name in DTYPES
    )
    keys = "\n".join(
        f"inputs.{name} = {numbers_in(name) if len(one) == 1 else f'[{numbers_in(name)}]'}"
        for name, one in DTYPES.items()
    )
    found = outputs_of(device, kernel, body, keys)
    for name, values in DTYPES.items():
        assert found[name].tobytes() == bytes(values.nbytes) + values.tobytes(), name


@pytest.mark.parametrize(
    ("written", "second"),
    [
        ("cuda.array({{ {numbers}, {{ {numbers} }} }}, cuda.{name})", lambda values: values),
        ("cuda.full({{ 1, 2 }}, {{ {numbers} }}, cuda.{name})", lambda values: values),
        ("cuda.full({{ 2 }}, 9, cuda.{name})", lambda values: np.full_like(values, 9)),
        ("cuda.ones({{ 2 }}, cuda.{name})", np.ones_like),
        ("cuda.zeros({{ 2, 3 }}, cuda.{name})", np.zeros_like),
    ],
)
def test_every_dtype_is_uploaded_anew_for_each_frame(device, written, second):
    kernel = kernel_of(
        (f"{name}* given_{name}, {name}* out_{name}" for name in DTYPES),
        "\n".join(
            f"*out_{name} = given_{name}[1]; memset(given_{name} + 1, 5, sizeof({name}));"
            for name in DTYPES
        ),
    )
    body = "\n".join(f"outputs.{name} = cuda.empty({{ 1 }}, cuda.{name})" for name in DTYPES)
    body += launch_of(
        f"{written.format(name=name, numbers=numbers_in(name))}, cuda.array(outputs.{name})"
        for name in DTYPES
    )
    rig = Rig(device, write_effect(kernel, body, "output = 'Image'"))
    for found in rig.run(), rig.run(number=1):
        for name, values in DTYPES.items():
            assert found[name].tobytes() == second(values).tobytes(), name


def test_a_constructed_value_can_be_read_and_used_again():
    args = (f"cuda.double{len(DTYPES[n])}(cuda.{n}({numbers_in(n)}).value)" for n in DTYPES)
    args = (one.replace("double1", "double") for one in args)
    packed = launcher_of(f"outputs.A = cuda.empty(1, cuda.int){launch_of(args)}")()[1]
    assert packed == b"".join(one.astype(float).tobytes() for one in DTYPES.values())


@pytest.mark.parametrize("width", [5, 64])
def test_an_image_that_is_a_texture_and_an_array_keeps_what_is_written(device, width):
    kernel = kernel_of(
        ["int* rows, cudaTextureObject_t image"], "rows[1] = tex2D<int>(image, 1, 0) + 3;"
    )
    body = f"outputs.Out = cuda.image({width}, 2, cuda.int, cuda.stateful)"
    body += launch_of(["cuda.array(outputs.Out), cuda.TextureObject(outputs.Out)"])
    rig = Rig(device, write_effect(kernel, body, "output = 'Image'"))
    assert [rig.run(number=number)["Out"][0, 1] for number in range(3)] == [3, 6, 9]


def test_halves_round_as_numpy_does():
    chance = np.random.default_rng(0)
    ties = (np.arange(2040, 2060) + 0.5) * 2.0 ** chance.integers(-36, 6, 20)
    values = [*chance.normal(size=300) * 2.0 ** chance.integers(-28, 17, 300), *ties, 65520, -0.0]
    body = f"outputs.A = cuda.empty(1, cuda.int){launch_of(['cuda.array(inputs.all, cuda.half)'])}"
    with np.errstate(over="ignore"):
        assert (
            launcher_of(body)(all=tuple(map(float, values)))[2][0] == np.float16(values).tobytes()
        )


def word_type(values):
    """Surfaces move plain bytes, and textures give 64-bit numbers as pairs of words."""
    return {1: "uchar", 2: "unsigned short", 4: "uint", 8: "uint2", 16: "uint4"}[values.nbytes]


@pytest.mark.parametrize("width", [5, 64])
def test_images_of_every_dtype_are_written_as_surfaces_and_read_as_textures(device, width):
    def read_as(name):
        if name.startswith("half"):
            return name.replace("half", "float")
        return word_type(TEXTURED[name]) if TEXTURED[name].itemsize == 8 or name == "bool" else name

    writer = kernel_of(
        (f"const {word_type(one)}* a{n}, cudaSurfaceObject_t b{n}" for n, one in TEXTURED.items()),
        "\n".join(f"surf2Dwrite(*a{n}, b{n}, 3 * sizeof *a{n}, 1);" for n in TEXTURED),
    )
    writing = "\n".join(f"outputs.{n} = cuda.image({width}, 2, cuda.{n})" for n in TEXTURED)
    writing += launch_of(
        f"cuda.array({{ {numbers_in(n)} }}, cuda.{n}), cuda.SurfaceObject(outputs.{n})"
        for n in TEXTURED
    )
    reader = kernel_of(
        (f"cudaTextureObject_t a{n}, {read_as(n)}* b{n}" for n in TEXTURED),
        "\n".join(f"*b{n} = tex2D<{read_as(n)}>(a{n}, 3.5f, 1.5f);" for n in TEXTURED),
    )
    reading = "\n".join(
        f"outputs.read_{n} = cuda.empty(1, cuda.{n.replace('half', 'float')})" for n in TEXTURED
    )
    reading += launch_of(
        f"cuda.TextureObject(inputs.{n}), cuda.array(outputs.read_{n})" for n in TEXTURED
    )
    keys = "output = 'Image'"
    effects = write_effect(writer, writing, keys) + write_effect(reader, reading, keys, "read.cu")
    found = Rig(device, effects).run()
    for name, values in TEXTURED.items():
        image = np.zeros((2, width, len(values)), values.dtype)
        image[1, 3] = values
        assert found[name].tobytes() == image.tobytes(), name
        assert found[f"read_{name}"].ravel().tolist() == values.tolist(), name


def test_the_frame_is_a_clamped_texture_or_plain_rows_under_both_of_its_names(device):
    kernel = kernel_of(
        ["int width, int height, cudaTextureObject_t image, const uchar4* rows, uchar4* out"],
        f"{PIXEL}out[(y * width + x) * 2] = tex2D<uchar4>(image, x - 2.25f, y + 3.99f);"
        "out[(y * width + x) * 2 + 1] = rows[y * width + x];",
    )
    body = "outputs.Out = cuda.empty({ height, width, 2 }, cuda.uchar4)" + launch_of(
        [
            "cuda.int(width), cuda.int(height), cuda.TextureObject(inputs.LdrColor)",
            "cuda.array(inputs.Image), cuda.array(outputs.Out)",
        ],
        "grid = { 4, 2 }",
    )
    for size in (50, 20), (64, 20):
        picture = noise(size=size)
        found = outputs_of(device, kernel, body, picture=picture, size=size)["Out"]
        shifted = np.pad(picture, ((0, 3), (3, 0), (0, 0)), "edge")[3:, :-3]
        assert np.array_equal(found, np.stack([shifted, picture], axis=2))


def test_text_files_and_empty_tables_become_pointers(device):
    kernel = kernel_of(
        ["const char* word, const uchar* bytes, const float* floats, const int* none, float* out"],
        "for (int i = 0; i < 4; i++) out[i] = uchar(word[i]), out[4 + i] = bytes[i];"
        "out[8] = floats[1], out[9] = none == nullptr;",
    )
    body = "outputs.Out = cuda.empty({ 10 }, cuda.float)" + launch_of(
        [
            "cuda.array(inputs.word), cuda.array(inputs.lut, cuda.uchar)",
            "cuda.array(inputs.lut, cuda.float), cuda.array({}, cuda.int), cuda.array(outputs.Out)",
        ]
    )
    Path("table.bin").write_bytes(np.float32([1, -2.5]).tobytes())
    found = outputs_of(device, kernel, body, "inputs = { word = 'né', lut.file = 'table.bin' }")
    assert found["Out"].tolist() == [*"né".encode(), 0, 0, 0, 128, 63, -2.5, 1]


def test_an_inputs_whole_numbers_become_what_the_kernel_takes(device):
    kernel = kernel_of(
        ["float3 a, const float* b, const float3* c, const int* d, float* out"],
        "out[0] = a.z, out[1] = b[1], out[2] = c->z, out[3] = d[1];",
    )
    arguments = "cuda.float3(inputs.axis)", *["cuda.array(inputs.axis)"] * 3
    body = "outputs.Out = cuda.empty(4, cuda.float)"
    body += launch_of([*arguments, "cuda.array(outputs.Out)"])
    keys = "inputs.axis = [0, -7, 1]"
    assert outputs_of(device, kernel, body, keys)["Out"].tolist() == [1, -7, 1, -7]
    with pytest.raises(InputError, match="takes floats, not int"):
        outputs_of(device, kernel, body.replace("array(inputs.axis", "array({ 1 }, cuda.int"), keys)


@pytest.mark.parametrize("size", [(48, 32), (101, 101), (333, 40)])
@pytest.mark.parametrize("block", ["16, 16", "7, 3", "64, 1"])
def test_a_row_of_threads_sees_its_own_pixels_and_its_neighbours(device, size, block):
    """On the CPU, these are the reads and writes that are vectorised."""
    kernel = kernel_of(
        ["int height, int width, cudaTextureObject_t image, cudaSurfaceObject_t out, int* rows"],
        f"{PIXEL}uchar4 own = tex2D<uchar4>(image, x + 0.5f, y + 0.5f);"
        "own.y = tex2D<uchar4>(image, x - 1, y).y, own.z = tex2D<uchar4>(image, x + 1u, y + 1u).z;"
        "if (own.x > 9) surf2Dwrite(own, out, 4 * x, y);"
        "rows[y * width + x] = threadIdx.x + 100 * blockIdx.x + 10000 * threadIdx.y;",
    )
    body = "outputs.Out = cuda.image(width, height, cuda.uchar4)\n"
    body += "outputs.Rows = cuda.empty({ height, width }, cuda.int)" + launch_of(
        [
            "cuda.int(height), cuda.int(width), cuda.TextureObject(inputs.Image)",
            "cuda.SurfaceObject(outputs.Out), cuda.array(outputs.Rows)",
        ],
        f"block = {{ {block} }}",
    )
    picture = noise(size=size)
    padded = np.pad(picture, ((0, 0), (0, size[0] % 2), (0, 0)))
    found = outputs_of(device, kernel, body, picture=padded, size=size)
    around, wanted = np.pad(picture, ((1, 1), (1, 1), (0, 0)), "edge"), picture.copy()
    wanted[..., 1], wanted[..., 2] = around[1:-1, :-2, 1], around[2:, 2:, 2]
    assert np.array_equal(found["Out"], wanted * (picture[..., :1] > 9))
    (y, x), (across, down) = np.mgrid[: size[1], : size[0]], map(int, block.split(","))
    assert np.array_equal(found["Rows"], x % across + 100 * (x // across) + 10000 * (y % down))


def test_a_kernel_gives_the_same_bytes_with_any_vectors_and_threads(cpu):
    kernel = "#include <lightstudio/exact.h>\n" + kernel_of(
        ["int width, int height, cudaTextureObject_t image, float4* out"],
        f"{PIXEL}float4 a = tex2D<float4>(image, x, y); float ramp[4];"
        "for (int i = 0; i < 4; i++) ramp[i] = a.x * i + a.w;"
        "out[y * width + x] = {a.x * a.y - a.z * a.w, a.x * a.w + a.y * a.z,"
        " ls::wave(a.x / (a.y + 1)) + floorf(a.z), fmaxf(sqrtf(a.w), ramp[int(a.y)])};",
    )
    body = "outputs.Out = cuda.empty({ height, width }, cuda.float4)" + launch_of(
        [
            "cuda.int(width), cuda.int(height), cuda.TextureObject(inputs.Image)",
            "cuda.array(outputs.Out)",
        ],
        "",
    )
    picture = np.random.default_rng(0).uniform(0, 3.9, (64, 78, 4)).astype(np.float32)
    first, *others = (
        outputs_of(device, kernel, body, "stage = 'hdr'", picture, size=(78, 64))["Out"]
        for device in (CpuDevice(1, "portable"), CpuDevice(5), cpu)
    )
    x, y, z, w = np.moveaxis(picture, 2, 0)
    assert np.array_equal(first[..., 0], x * y - z * w)
    assert np.array_equal(first[..., 3], np.maximum(np.sqrt(w), x * np.floor(y) + w))
    assert all(np.array_equal(one, first) for one in others)


def test_memory_and_stateful_outputs_last_and_others_start_at_zero(device):
    kernel = kernel_of(
        ["cudaSurfaceObject_t image, int* buffer, cudaSurfaceObject_t kept_image, int* kept"],
        "*kept += ++*buffer;\n"
        "surf2Dwrite(surf2Dread<int>(image, 4, 0) + 10, image, 4, 0);\n"
        "surf2Dwrite(surf2Dread<int>(kept_image, 0, 0) + surf2Dread<int>(image, 4, 0),"
        " kept_image, 0, 0);",
    )
    body = """self.memory.Image = cuda.image(2, 1, cuda.int)
    self.memory.Buffer = cuda.empty({ 1 }, cuda.int)
    outputs.KeptImage = cuda.image(1, 1, cuda.int, inputs.keep.value and cuda.stateful or nil)
    outputs.Kept = cuda.empty({ 1 }, cuda.int, inputs.keep.value and cuda.stateful or nil)"""
    body += launch_of(
        [
            "cuda.SurfaceObject(self.memory.Image), cuda.array(self.memory.Buffer)",
            "cuda.SurfaceObject(outputs.KeptImage), cuda.array(outputs.Kept)",
        ]
    )
    for keep, counts in ("true", [1, 3, 6]), ("false", [1, 2, 3]):
        rig = Rig(device, write_effect(kernel, body, f"output = 'Image'\ninputs.keep = {keep}"))
        frames = [rig.run(number=number) for number in range(3)]
        assert [one["Kept"].item() for one in frames] == counts
        assert [one["KeptImage"].item() for one in frames] == [10 * count for count in counts]


@pytest.mark.parametrize(
    ("first", "fields", "keys", "block", "grid"),
    [
        ("cuda.image(33, 17, cuda.float)", "", "", [16, 16, 1], [3, 2, 1]),
        ("cuda.empty({ 17, 33 }, cuda.float)", "", "", [16, 16, 1], [3, 2, 1]),
        ("cuda.empty({ 2, 2, 3, 1, 1, 1, 1, 2 }, cuda.float)", "", "", [16, 16, 1], [1, 1, 6]),
        ("cuda.empty({ 513 }, cuda.float)", "", "", [256, 1, 1], [3, 1, 1]),
        ("cuda.empty({}, cuda.float)", "", "", [256, 1, 1], [1, 1, 1]),
        ("cuda.image(33, 17, cuda.float)", "block = { 8 }", "blockDimY = 2", [8, 1, 1], [5, 17, 1]),
        ("cuda.image(9, 9, cuda.float)", "", "blockDimX = 4, blockDimZ = 2", [4, 1, 2], [3, 9, 1]),
        (
            "cuda.empty(1, cuda.int)",
            "block = { 2, 3, 4 }, grid = { 5, 6 }",
            "",
            [2, 3, 4],
            [5, 6, 1],
        ),
    ],
)
def test_launch_geometry(device, first, fields, keys, block, grid):
    kernel = kernel_of(
        ["uint3* sides, uint* threads"],
        "sides[0] = make_uint3(blockDim.x, blockDim.y, blockDim.z);"
        "sides[1] = make_uint3(gridDim.x, gridDim.y, gridDim.z); atomicAdd(threads, 1);"
        "atomicMax(threads + 1, threadIdx.x + threadIdx.y + threadIdx.z"
        " + blockIdx.x + blockIdx.y + blockIdx.z);",
    )
    body = f"outputs.Z = {first}\noutputs.Sides = cuda.empty(2, cuda.uint3)\n"
    body += "outputs.Threads = cuda.empty(2, cuda.uint)"
    body += launch_of(["cuda.array(outputs.Sides), cuda.array(outputs.Threads)"], fields)
    found = outputs_of(device, kernel, body, f"inputs = {{ {keys} }}")
    assert found["Sides"].tolist() == [block, grid]
    assert found["Threads"].tolist() == [np.prod(block + grid), sum(block + grid) - 6]


def test_static_work_is_done_again_only_for_other_arguments(device, caplog):
    kernel = kernel_of(["const int* table, int* out"], "*out = table[2];")
    body = """local powers = cuda.static(function(base, list)
      warning("worked")
      return cuda.array({ 1, base, base * base + #list }, cuda.int)
    end, inputs.base.value, { 1, 2 })
    outputs.Out = cuda.empty(1, cuda.int)""" + launch_of(["powers, cuda.array(outputs.Out)"])
    steps = "{ at = 0, value = 3 }, { at = '2f', value = 5 }, { at = '4f', value = 3 }"
    keys = f"output = 'Image'\ninputs.base = {{ ease = 'hold', keys = [{steps}] }}"
    rig = Rig(device, write_effect(kernel, body, keys))
    assert [rig.run(number=n)["Out"].item() for n in range(6)] == [11, 11, 27, 27, 11, 11]
    assert caplog.text.count("worked") == 3


def test_static_work_that_fails_keeps_nothing():
    work = "cuda.static(function() assert(inputs.good.value, 'not yet') return 7 end)"
    launch = launcher_of(f"outputs.A = cuda.empty(1, cuda.int){launch_of([f'cuda.int({work})'])}")
    with pytest.raises(InputError, match=r"node\.cu\.lua:4: not yet"):
        launch(good=False)
    assert launch(good=True)[1] == launch(good=False)[1] == np.int32(7).tobytes()


def test_a_script_sees_the_time_the_frame_and_moving_inputs(device):
    kernel = kernel_of(
        ["double4 a, double3 b, double* out"], "memcpy(out, &a, 32); memcpy(out + 4, &b, 24);"
    )
    body = "outputs.Out = cuda.empty(7, cuda.double)" + launch_of(
        [
            "cuda.double4(inputs.time, inputs.frame, rtx.frameId",
            "inputs.ramp.value * inputs.fps.value)",
            "cuda.double3(inputs.tint), cuda.array(outputs.Out)",
        ]
    )
    keys = "at = 1\nduration = 0.5\ninputs = { ramp = { from = 0, to = 5 }, tint = '#ff8000' }"
    found = Rig(device, write_effect(kernel, body, f"output = 'Image'\n{keys}")).run(number=12)
    assert found["Out"] == pytest.approx([1.2, 12, 12, 20, 1, 0.2158605, 0])


def test_arithmetic_is_not_fused_flushed_or_hurried(device):
    kernel = "#include <lightstudio/exact.h>\n" + kernel_of(
        ["int width, int height, const float4* given, float4* out"],
        f"{PIXEL}float4 a = given[y * width + x];\n"
        "out[y * width + x] = {a.x * a.y + a.z, a.x / a.y, sqrtf(a.z), ls::square(a.w * 1e-21f)};",
    )
    body = "outputs.Out = cuda.empty({ height, width }, cuda.float4)" + launch_of(
        ["cuda.int(width), cuda.int(height), cuda.array(inputs.HdrColor), cuda.array(outputs.Out)"],
        "",
    )
    picture = np.random.default_rng(0).uniform(0.1, 9, (32, 48, 4)).astype(np.float32)
    x, y, z, w = np.moveaxis(picture, 2, 0)
    exact = np.stack([x * y + z, x / y, np.sqrt(z), np.square(w * np.float32(1e-21))], axis=2)
    assert np.array_equal(outputs_of(device, kernel, body, "stage = 'hdr'", picture)["Out"], exact)


@pytest.mark.parametrize("size", [1024, 60_000])
def test_a_block_shares_memory_on_a_gpu(cuda, size):
    kernel = kernel_of(
        ["int last, int* out"],
        "extern __shared__ int board[]; board[last - threadIdx.x] = threadIdx.x * threadIdx.x;"
        "__syncthreads(); out[threadIdx.x] = board[last - 255 + threadIdx.x];",
    )
    body = "outputs.Out = cuda.empty({ 256 }, cuda.int)" + launch_of(
        [f"cuda.int({size // 4 - 1}), cuda.array(outputs.Out)"], f"sharedMemSize = {size}"
    )
    assert outputs_of(cuda, kernel, body)["Out"].tolist() == [n * n for n in range(255, -1, -1)]


@pytest.mark.parametrize("suffix", ["ptx", "cubin", "FATBIN"])
def test_precompiled_code_runs_on_a_gpu(cuda, suffix):
    from lightstudio.effects.gpu import GpuBackend

    if not shutil.which("nvcc"):
        pytest.skip("there is no nvcc on the PATH")
    Path("source.cu").write_text(COPY)
    target = f"-arch=sm_{GpuBackend(cuda).capability}"
    subprocess.run(["nvcc", f"-{suffix.lower()}", target, "source.cu", "-o", "built"], check=True)
    code, name = Path("built").read_bytes(), f"node.{suffix}"
    assert np.array_equal(Rig(cuda, write_effect(code, name=name)).run()["Out"], noise())
    for body, words in [
        (COPYING.replace("cuda.int(width), ", ""), "args has 3, and the kernel node takes 4"),
        (COPYING.replace("int(width)", "double(width)"), "takes 4 bytes, not 8"),
    ]:
        with pytest.raises(InputError, match=words):
            Rig(cuda, write_effect(code, body, name=name)).run()
    with pytest.raises(InputError, match="this card cannot load it"):
        Rig(cuda, write_effect(b"junk" * 99, name=name)).run()
