"""What a wrong or hostile effect is told, and what it cannot do."""

import platform
import random
import re
import subprocess
from pathlib import Path

import pytest
from support.effect_rig import (
    COPY,
    COPYING,
    Rig,
    launcher_of,
    score_with,
    timeline_with,
    write_effect,
)

import lightstudio
from lightstudio import DeviceError, InputError
from lightstudio.core.errors import NeedsGpuError
from lightstudio.effects import compiling, host, script

STILL = "still", "film.toml", "--at", 0, "-o", "out.png"
FOR_EVER = "function() while true do end end"


def refusal(device, *effect, **options):
    with pytest.raises(InputError) as raised:
        Rig(device, write_effect(*effect, **options)).run()
    return str(raised.value)


def complaint(body, **values):
    with pytest.raises(InputError) as raised:
        launcher_of(body)(**values)
    return str(raised.value)


def test_nothing_is_compiled_or_run_without_leave(cli, monkeypatch):
    score = score_with(write_effect())
    with monkeypatch.context() as patch:
        for owner, name in (script.Script, "__init__"), (compiling, "read_code"):
            patch.setattr(owner, name, lambda *_: pytest.fail("it ran"))
        for command in [
            STILL,
            ("render", score),
            ("render", score, "--resume"),
            ("render", score, "--workers", 1),
            ("sheet", score, "-o", "out.png"),
            ("verify", score, "--update"),
        ]:
            status, said = cli(*command)
            assert (status, "add --allow-code" in said) == (2, True), said
        with pytest.raises(InputError, match="allow_code=True"):
            lightstudio.load(score)
        assert "node in node.cu, ldr, not tried without --allow-code" in cli("check", score)[1]
        assert cli("export", score, "--points", 100)[0] == 0
    assert cli(*STILL, "--allow-code")[0] == 0
    assert lightstudio.load(score, allow_code=True).frame(0).any()


def test_check_tries_an_effect_once_it_may(cli):
    score = score_with(write_effect(body="error('not today')", keys="at = 1"))
    status, said = cli("check", score, "--allow-code")
    assert (status, "node.cu.lua:3: not today" in said) == (2, True)


def test_a_compile_error_shows_the_compilers_line(device):
    said = refusal(device, COPY.replace("(image, x, y)", "(imgae, x, y)"), name="my node.cu")
    assert re.search(r"my node\.cu(:7:\d+|\(7\)): error: .*imgae", said), said
    assert "surf2Dwrite(tex2D<uchar4>(imgae, x, y)" in said
    assert "ls_signature" not in said


def test_a_missing_entry_or_header_is_named(device):
    assert 'no kernel "nod", which is the entry: did you mean "node"' in refusal(
        device, entry="nod"
    )
    Path("beside.h").write_text("")
    assert "paste others in" in refusal(device, f'#include "beside.h"{COPY}')


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("cuda.int(width), ", "", "args has 3, and the kernel node takes 4"),
        ("cuda.int(width)", "cuda.int(1), cuda.int(2)", "args has 5, and the kernel node takes 4"),
        ("int(height)", "double(height)", "argument 2 is cuda.double, .* takes 4 bytes, not 8"),
        ("int(height)", "float(height)", "argument 2 .* takes whole numbers, not float"),
        ("cuda.TextureObject", "cuda.array", "argument 3 is cuda.array, .* takes no pointer"),
        ("TextureObject(inputs.Image)", "int(1)", "argument 3 .* takes 8 bytes, not 4"),
    ],
)
def test_wrong_arguments_are_caught_before_the_launch(device, monkeypatch, old, new, words):
    Rig(device, write_effect()).run()  # imports the device's backend
    for program in host.Program.__subclasses__():
        monkeypatch.setattr(program, "launch", lambda *_: pytest.fail("it was launched"))
    assert re.search(rf"node\.cu\.lua: {words}", refusal(device, COPY, COPYING.replace(old, new)))


@pytest.mark.parametrize(
    ("body", "keys", "words"),
    [
        (f"outputs.B = cuda.empty(1, cuda.int) {COPYING}", "", "several outputs (B, Out)"),
        (COPYING, "output = 'out'", 'no output "out": did you mean "Out"'),
        (COPYING.replace("image(width,", "image(64,"), "", '"Out" is a 64x32 image of uchar4'),
        (f"self['mem' .. 'ory'].A = cuda.empty(1, cuda.int) {COPYING}", "", "spell self.memory"),
    ],
)
def test_outputs_that_make_no_frame_are_refused(cpu, body, keys, words):
    assert words in refusal(cpu, COPY, body, keys)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("image(width,", "image(8,", "outside a surface"),
        ("TextureObject(inputs.Image)", "SurfaceObject(outputs.Out)", "are swapped"),
        ("TextureObject(inputs.Image)", "uint64(1)", "are swapped"),
        ("SurfaceObject(outputs.Out)", "uint64(0)", "are swapped"),
        ("uchar4", "float4", "wrong type: this one is float4"),
    ],
)
def test_the_cpu_names_faults_that_would_stop_a_card(cpu, old, new, words):
    assert words in refusal(cpu, COPY, COPYING.replace(old, new))
    assert "wrong type: this one is float4" in refusal(cpu, keys="stage = 'hdr'")


def test_a_kernel_that_crashes_on_the_cpu_is_a_mistake_and_no_more(cpu):
    kernel = COPY.replace("out)", "out, const int* list, int step)")
    kernel = kernel.replace("(image, x, y)", "(image, x + *list / step, y)")
    cases = [("{}", 1, "it crashed")] + [("{ 1 }", 0, "by 0")] * (platform.machine() == "x86_64")
    for numbers, step, words in cases * 2:
        more = f"Out), cuda.array({numbers}, cuda.int), cuda.int({step}) }}"
        assert words in refusal(cpu, kernel, COPYING.replace("Out) }", more))


def test_an_image_of_another_name_is_explained(cpu):
    for name, fix in ("Color", 'connect = { Color = "Image" }'), ("HdrColor", 'stage = "hdr"'):
        assert fix in complaint(f"local sides = inputs.{name}.shape")
    assert 'no image "image" to connect' in refusal(cpu, keys="connect.Color = 'image'")
    assert 'no image "HdrColor" to connect' in refusal(cpu, keys="connect.Old = 'HdrColor:-1'")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("__syncthreads();", "node.cu:5: the CPU has no barriers"),
        ("__shared__ int board[4];", "node.cu:5: the CPU has no shared memory"),
        ("x = __shfl_sync(1, x, 0);", "node.cu:5: the CPU has no warp functions"),
        ("\n#include <cooperative_groups.h>\n", "the CPU has no <cooperative_groups.h>"),
    ],
)
def test_the_cpu_says_why_it_cannot_run_a_kernel(cpu, line, words):
    with pytest.raises(NeedsGpuError, match=f"{words}.* NVIDIA GPU"):
        Rig(cpu, write_effect(COPY.replace("if (x >=", f"{line} if (x >="))).run()


def test_the_cpu_needs_source_and_a_compiler(cpu, monkeypatch):
    assert "cannot run precompiled code" in refusal(cpu, name="node.ptx")
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(DeviceError, match="install g"):
        Rig(cpu, write_effect()).run()


def test_a_kernel_is_compiled_once_for_each_content(cpu, monkeypatch):
    """Once for its parameters, and once to run, whatever the size."""

    def run(command, real=subprocess.run, **options):
        builds.extend(part for part in command if part == "-shared")
        return real(command, **options)

    builds = []
    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_SIZE", "1GB")
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_DIR", "cache")
    for kernel, name, count in (COPY, "a.cu", 2), (COPY, "b.cu", 2), (f"{COPY}\n", "a.cu", 4):
        monkeypatch.setattr(compiling, "_built", {})
        for size in (48, 32), (50, 50):
            assert Rig(cpu, write_effect(kernel, name=name), size).run()["Out"].any()
        assert len(builds) == count


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("local x = = 1", "unexpected symbol"),
        ("local x = nil + 1", "attempt to perform arithmetic"),
        ("local x = inputs.decay * 2", 'write inputs["name"].value'),
        ("cuda.float(inputs.decoy)", "is it among the effect's inputs?"),
        ("cuda.float3(1, 2)", "takes 3 numbers, not 2"),
        ("cuda.int(2^31)", "does not fit cuda.int"),
        ("cuda.image(width / 5, height, cuda.float)", "must be a whole number"),
        ("cuda.image(width, height, 'float')", "needs a dtype"),
        ("cuda.empty({ 1, 1, 1, 1, 1, 1, 1, 1, 1 }, cuda.int)", "at most 8 sides"),
        ("cuda.zeros({ 1 << 20, 1 << 20 }, cuda.int)", "the most is 2"),
        ("cuda.TextureObject(cuda.empty(4, cuda.int))", "pass it with cuda.array"),
        ("cuda.TextureObject(cuda.image(4, 4, cuda.float3))", "no GPU has textures of float3"),
        ("cuda.SurfaceObject(inputs.Image)", "an input cannot be written"),
        ("cuda.array('word', cuda.int)", "text is always char"),
        ("return cuda.kernel({ args = { width } })", "argument 1 is 48: wrap it"),
        ("return cuda.kernel({ args = {}, blocks = { 1 } })", 'no field "blocks"'),
        ("return cuda.kernel({ args = {}, block = { 64, 64 } })", "at most 1024 threads"),
    ],
)
def test_a_scripts_mistake_shows_its_line(line, words):
    first, second = complaint(f"local unused = 1\n{line}", decay=0.5).split("\n")
    assert first.startswith("node.cu.lua:4: ")
    assert words in first
    assert second.strip() == line


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("while true do end", "stopped after 200000 steps"),
        ("local function again() return again() end again()", "stopped after"),
        ("cuda.static(function() repeat until false end)", "stopped after"),
        ("table.sort({ 1, 2 }, function() while true do end end)", "stopped after"),
        ("table.move({}, 1, math.maxinteger, 1)", "stopped after"),
        ("local text = (''):rep(math.maxinteger)", "stopped after"),
        (f"local x <close> = setmetatable({{}}, {{ __close = {FOR_EVER} }}) error()", "stopped"),
        ("table.insert(setmetatable({}, { __len = rawlen, __metatable = false }), 1, 1)", "__len"),
        ("table.concat(setmetatable({}, { __index = rawlen }), '', 1, 1 << 62)", "stopped after"),
        (f"setmetatable({{}}, {{ __gc = {FOR_EVER} }})", "cannot have __gc"),
        ("local text = 'x' while true do text = text .. text end", "out of memory"),
        ("local function deep() return 1 + deep() end deep()", "stopped after"),
    ],
)
def test_an_endless_or_greedy_script_is_stopped(monkeypatch, body, words):
    monkeypatch.setattr(script, "MOST_STEPS", 200_000)
    assert words in complaint(body)


def test_an_endless_script_ends_the_command(cli):
    score_with(write_effect(body="while true do end"))
    status, said = cli(*STILL, "--allow-code")
    assert (status, "node.cu.lua:3: the script was stopped" in said) == (2, True)


def test_a_script_can_reach_only_lua_values_and_no_way_out():
    names = "io os require package load loadfile dofile debug python coroutine collectgarbage pcall"
    body = f"""for _, name in ipairs({{ '{"', '".join(names.split())}' }}) do
      assert(_G[name] == nil, name)
    end
    assert(string.dump == nil and ('').dump == nil and not getmetatable(''))
    local seen, count = {{}}, 0
    local function visit(value)
      assert(type(value) ~= 'userdata', 'a Python object')
      if type(value) ~= 'table' or seen[value] then return end
      seen[value], count = true, count + 1
      visit(getmetatable(value))
      for key, inner in pairs(value) do visit(key) visit(inner) end
    end
    visit({{ inputs, outputs, cuda, math, string, table, self, rtx, _G }})
    error('visited ' .. (count > 30 and 'all' or count))"""
    Path("file").write_text("data")
    assert "visited all" in complaint(body, list=(1, 2), word="a", file=Path("file"))


def test_a_script_carries_nothing_from_frame_to_frame():
    body = """calls, count = (calls or 0) + 1, count + 1
    math.uses, inputs.list.value[1] = (math.uses or 0) + 1, inputs.list.value[1] + 1
    local order = 0
    for _, digit in pairs({ d = 4, b = 2, a = 1, c = 3 }) do order = 10 * order + digit end
    outputs.A = cuda.empty(1, cuda.int)
    return cuda.kernel({ args = {
      cuda.array({ calls, count, math.uses, inputs.list.value[1], order }, cuda.int),
      cuda.double(math.random()) } })"""
    launch = launcher_of(body, "local count = 0\n")
    first, other, again = (launch(number, list=(0,)) for number in (5, 6, 5))
    assert memoryview(first[2][0]).cast("i").tolist() == [1, 1, 1, 1, 1234]
    assert other[2] == again[2] == first[2]
    assert first[1] == again[1] != other[1]


@pytest.mark.parametrize(
    "written",
    [
        "cuda.int(inputs.a), cuda.float2(inputs.list), cuda.bool(inputs.on)",
        "cuda.int(inputs.a.value * 2), cuda.int(inputs.b)",
        "cuda.int(inputs.on.value and inputs.a or inputs.b)",
        "cuda.int2(inputs.a, inputs.b), cuda.array(inputs.list)",
        "cuda.uint(rtx.frameId), cuda.int(inputs.a)",
        "cuda.float(math.random()), cuda.int(inputs.a)",
        "cuda.static(cuda.int, inputs.a)",
        "cuda.int(cuda.int(inputs.a).value + 1), cuda.float(cuda.int(inputs.b))",
        "(function() inputs.a.value = 7 return cuda.int(inputs.a) end)()",
    ],
)
def test_a_launch_that_is_kept_equals_a_fresh_one(written):
    body = f"outputs.A = cuda.empty(1, cuda.int) return cuda.kernel({{ args = {{ {written} }} }})"
    chance, launch = random.Random(0), launcher_of(body)
    values = {"a": 0, "b": 0, "on": True, "list": (0, 0)}
    for number in range(20):
        others = {"on": not values["on"], "list": (number, 1)}
        name = chance.choice(list(values))
        values[name] = others.get(name, number)
        assert launch(number, **values) == launcher_of(body)(number, **values)


def test_a_moving_input_that_stops_fitting_shows_its_line():
    launch = launcher_of(COPYING.replace("cuda.int(width)", "cuda.int(inputs.a)"))
    launch(a=1.0)
    with pytest.raises(InputError, match=r"lua:5: .* does not fit cuda.int"):
        launch(a=1e10)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("stage = 'hdr'", 'needs either use = "trail" or kernel'),
        ("use = 'trial'", 'did you mean "trail"'),
        ("use = 'trail'\ninputs.decy = 0.5", 'did you mean "decay"'),
        ("use = 'trail'\ninputs.decay = { from = 0, to = 1 }", "from 0 to 0.98"),
        ("use = 'streak'\ninputs.color = 3", "expected a colour"),
        ("use = 'grain'\nstage = 'hdr'", 'grain works in "ldr"'),
        ("use = 'grain'\nat = 1\nduration = 0.01", "before it gets a frame"),
        ("kernel = 'lost.cu'", "lost.cu"),
        ("kernel = 'noise.png'", "a kernel is a .cu, .ptx, .cubin or .fatbin"),
        ("kernel = 'alone.cu'", "its launch script is missing: write alone.cu.lua"),
        ("kernel = 'node.cu'\nentry = 'a(); b'", "cannot be the name of a function"),
        ("kernel = 'node.cu'\ninputs.Image = 1", "is the frame itself"),
        ("kernel = 'node.cu'\ninputs.a = { from = 1, to = [1, 2] }", "differ in kind"),
        ("kernel = 'node.cu'\nconnect.Old = 'Image:-9'", "more than 8 frames back"),
        ("kernel = 'node.cu'\ninputs.a.file = 'lost.bin'", "lost.bin"),
    ],
)
def test_a_scores_mistake_has_its_line(table, words):
    write_effect()
    Path("alone.cu").touch()
    with pytest.raises(InputError, match=rf"film\.toml:\d+.*{re.escape(words)}"):
        timeline_with(f"[[effect]]\n{table}")


def test_a_file_that_is_too_large_is_refused_after_the_opening_frame_too(device, monkeypatch):
    monkeypatch.setattr(script, "MOST_FILE", 3)
    Path("table.bin").write_bytes(b"1234")
    effect = write_effect(
        body=f"cuda.static(function() end)\n{COPYING}", keys="inputs = { table.file = 'table.bin' }"
    )
    for number in 0, 5:
        with pytest.raises(InputError, match="at most 256 MB"):
            Rig(device, effect).run(number=number)
