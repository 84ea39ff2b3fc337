"""Effects in whole films: where they act, and that memory gives one film however it is asked."""

import random
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from support.browsers import frame_of, get, previewing, state_of
from support.effect_rig import COPY, COPYING, PIXEL, score_with, timeline_with, write_effect
from support.helpers import picture_of, pixels_of

import lightstudio
from lightstudio import InputError
from lightstudio.encode.sinks import frame_hash
from lightstudio.render.renderer import Renderer

pytestmark = pytest.mark.usefixtures("store")
MOVING = "duration = 6\ncamera = { move = 'orbit', amount = 3 }"
TRAIL = "[[effect]]\nuse = 'trail'\n"
SUMS = np.cumsum(range(40)) % 256
# The frame of `delay` frames ago, from a ring of earlier ones.
ECHO = f"""
extern "C" __global__ void node(int width, int height, cudaTextureObject_t image,
                                cudaSurfaceObject_t out, uchar4* ring, int slot) {{{PIXEL}
  uchar4& kept = ring[(slot * height + y) * width + x];
  surf2Dwrite(kept, out, x * sizeof(uchar4), y);
  kept = tex2D<uchar4>(image, x, y);
}}
"""
ECHOING = "self.memory.Ring = cuda.empty({ inputs.delay, height, width }, cuda.uchar4)\n" + (
    COPYING.replace(
        "Out) }", "Out), cuda.array(self.memory.Ring), cuda.int(rtx.frameId % inputs.delay.value) }"
    )
)


def echo(delay, keys=""):
    return write_effect(ECHO, ECHOING, f"inputs.delay = {delay}\n{keys}")


def earlier(image, keys=""):
    """Shows that image in place of the frame."""
    body = COPYING.replace("inputs.Image", "inputs.Previous")
    return write_effect(COPY, body, f"connect.Previous = '{image}'\n{keys}", "earlier.cu")


def painting(level, keys=""):
    """Fills the frame with a grey that the script works out."""
    kernel = COPY.replace("out)", "out, unsigned char level)")
    kernel = kernel.replace("tex2D<uchar4>(image, x, y)", "make_uchar4(level, level, level, 255)")
    return write_effect(kernel, COPYING.replace("Out) }", f"Out), cuda.uchar({level}) }}"), keys)


def hdr_copy(keys=""):
    kernel, body = (text.replace("uchar4", "float4") for text in (COPY, COPYING))
    return write_effect(kernel, body, f"stage = 'hdr'\n{keys}", "hdr.cu")


def pictures_of(device, timeline, numbers=None, transparent=False):
    renderer = Renderer(device, transparent)
    numbers = range(timeline.frame_count) if numbers is None else numbers
    return np.array([picture_of(renderer, timeline.describe(number)) for number in numbers])


def hashes_in(name):
    return dict(line.split() for line in Path(name).read_text().splitlines())


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("size", [(64, 32), (51, 33)])
def test_an_effect_that_copies_changes_no_byte(device, size, transparent):
    shots = """duration = 1\nlook.vignette = 0.5
    [[shot]]\nsource = 'noise.png'\npoints = 900\nlook.style = 'photo'\nduration = 1
    transition = { type = 'fade', duration = 0.5 }
    [[text]]\ntext = 'Hi'\nsize = 0.5"""
    film = {"size": size, "film": "fps = 8\nbackground = '#123'", "shot": shots}
    plain = pictures_of(device, timeline_with("", **film), None, transparent)
    for effects in write_effect(), hdr_copy(), hdr_copy() * 2 + write_effect() * 2:
        found = pictures_of(device, timeline_with(effects, **film), None, transparent)
        assert np.array_equal(found, plain)


@pytest.mark.parametrize("layer", ["", "[[layer]]\ntext = 'Hi'\n"])
@pytest.mark.parametrize("size", [(64, 32), (51, 33)])
def test_shipped_effects_give_one_film_with_kernels_anywhere_among_them(device, size, layer):
    shots = f"""duration = 0.5\nlook.style = 'photo'
    [[shot]]\nsource = 'noise.png'\npoints = 900\nduration = 1\nlook.vignette = 0.5
    [[shot]]\nsource = 'noise.png'\npoints = 900\nduration = 1\ntransition = 'fade'\n{layer}"""
    film = {"size": size, "film": "fps = 4\nbackground = '#123'", "shot": shots}
    names = "fringe", "trail", "fringe", "streak", "trail", "grain", "grain"
    shipped = [f"[[effect]]\nuse = '{name}'\n" for name in names]

    def pictures(effects):
        return pictures_of(device, timeline_with(effects, **film), None, transparent=True)

    wanted, copies = pictures("".join(shipped)), hdr_copy() + write_effect()
    assert not np.array_equal(wanted, pictures(""))
    assert np.array_equal(pictures(copies.join(shipped)), wanted)
    assert np.array_equal(pictures(copies + "".join(shipped) + copies), wanted)


def test_a_shipped_effect_leaves_an_earlier_output_as_it_is(device):
    again = write_effect(COPY, COPYING.replace("inputs.Image", "inputs.Out"), name="again.cu")
    effects = painting(90) + "[[effect]]\nuse = 'grain'\ninputs.amount = 10\n"
    assert np.ptp(pictures_of(device, timeline_with(effects), [0])) > 0
    assert np.unique(pictures_of(device, timeline_with(effects + again), [0])).tolist() == [90]


@pytest.mark.parametrize("follower", [TRAIL, "own"])
def test_no_hdr_effect_can_follow_one_that_gives_bytes(cpu, follower):
    effects = painting(9, "stage = 'hdr'") + (hdr_copy() if follower == "own" else follower)
    with pytest.raises(InputError, match=r"node\.cu\.lua: it gives 8 bits.* cannot follow"):
        pictures_of(cpu, timeline_with(effects), [0])


def test_an_hdr_effect_works_in_linear_light_before_tone(device):
    kernel = COPY.replace("uchar4", "float4").replace(
        "surf2Dwrite(tex2D<float4>(image, x, y)",
        "float4 p = tex2D<float4>(image, x, y);"
        "surf2Dwrite(make_float4(2 * p.x, 2 * p.y, 2 * p.z, p.w)",
    )
    doubling = write_effect(kernel, COPYING.replace("uchar4", "float4"), "stage = 'hdr'")
    doubled, exposed, plain = (
        pictures_of(device, timeline_with(effect, shot=f"look.exposure = {stops}"), [3]).astype(int)
        for effect, stops in [(doubling, 0), ("", 1), ("", 0)]
    )
    assert np.abs(doubled - exposed).max() <= 1 < 20 < np.abs(doubled - plain).max()


def test_effects_chain_in_order_within_their_times_and_under_titles(device):
    kernel = COPY.replace("out)", "out, int times, int plus)").replace(
        "surf2Dwrite(tex2D<uchar4>(image, x, y)",
        "uchar4 p = tex2D<uchar4>(image, x, y); p.x = p.x * times + plus; surf2Dwrite(p",
    )
    body = COPYING.replace("Out) }", "Out), cuda.int(inputs.times), cuda.int(inputs.plus) }")
    effects = "".join(
        write_effect(kernel, body, f"inputs = {{ times = {times}, plus = {plus} }}\n{when}")
        for times, plus, when in [
            (0, 5, ""),
            (3, 1, "at = 0.2\nduration = 0.2"),
            (2, 0, "at = 0.3"),
        ]
    )
    effects += "[[text]]\ntext = 'I'\nsize = 0.9\nat = 1"
    reds = pictures_of(device, timeline_with(effects), [1, 2, 3, 4, 15])[..., 0]
    assert [np.unique(red).tolist() for red in reds[:4]] == [[5], [16], [32], [10]]
    assert (reds[4, 0, 0], reds[4].max()) == (10, 255)


@pytest.mark.parametrize(
    ("dtype", "c_type", "value", "stage", "level"),
    [
        ("uchar4", "uchar4", "make_uchar4(9, 9, 9, 255)", "hdr", 9),
        ("float4", "float4", "make_float4(0.2f, 0.2f, 0.2f, 1)", "ldr", 51),
        ("half4", "ushort4", "make_ushort4(0x3400, 0x3400, 0x3400, 0x3c00)", "ldr", 64),
    ],
)
def test_a_frame_may_be_a_buffer_of_another_dtype(device, dtype, c_type, value, stage, level):
    kernel = f'extern "C" __global__ void node(int width, int height, {c_type}* out) {{{PIXEL}'
    kernel += f"out[y * width + x] = {value}; }}"
    body = f"outputs.Out = cuda.empty({{ height, width }}, cuda.{dtype})\n"
    args = "cuda.int(width), cuda.int(height), cuda.array(outputs.Out)"
    body += f"return cuda.kernel({{ args = {{ {args} }} }})"
    timeline = timeline_with(write_effect(kernel, body, f"stage = '{stage}'"), size=(51, 33))
    assert np.unique(pictures_of(device, timeline, [0])).tolist() == [level]


@pytest.mark.parametrize("size", [(64, 32), (51, 33)])
@pytest.mark.parametrize(("marker", "levels"), [("nil", range(40)), ("cuda.stateful", SUMS)])
def test_a_streamed_film_gives_each_frame_its_own_uploads_and_a_clean_output(
    device, size, marker, levels
):
    kernel = COPY.replace("out)", "out, const int* plus)").replace(
        "surf2Dwrite(tex2D<uchar4>(image, x, y)",
        "uchar4 p = surf2Dread<uchar4>(out, 4 * x, y); p.y += *plus; surf2Dwrite(p",
    )
    body = COPYING.replace("Out) }", "Out), cuda.array({ rtx.frameId }, cuda.int) }")
    effects = write_effect(kernel, body.replace("uchar4)", f"uchar4, {marker})"))
    effects += hdr_copy("at = 2\nduration = 0.5") + "[[text]]\ntext = '.'\nat = 1\nduration = 0.3"
    score = score_with(effects, size, shot="duration = 4")
    film = lightstudio.load(score, device=device.name.split()[0], allow_code=True)
    assert [set(frame[[0, -1], [0, -1], 1]) for frame in film.frames()] == [{n} for n in levels]


def test_a_scripts_mistake_in_a_later_frame_waits_for_it():
    score = score_with(write_effect(body=f"assert(rtx.frameId < 18, 'late')\n{COPYING}"))
    frames = lightstudio.load(score, device="cpu", allow_code=True).frames()
    assert len(list(islice(frames, 18))) == 18
    with pytest.raises(lightstudio.InputError, match="lua:3: late"):
        next(frames)


def test_frame_50_of_a_trail_is_the_same_however_it_is_asked_for(cli, device):
    score = score_with(TRAIL + "inputs.decay = 0.9", shot=MOVING)
    on = "--device", device.name.split()[0]
    for name, options in [("whole", []), ("range", ["--frames", "48-52"]), ("parts", ["--resume"])]:
        assert cli("render", score, "--hashes", name, *on, *options)[0] == 0
    assert cli("still", score, "--at", "50f", "-o", "alone.png", *on)[0] == 0
    whole = hashes_in("whole")
    assert frame_hash(pixels_of("alone.png")) == hashes_in("range")["50"] == whole["50"]
    assert hashes_in("parts") == whole
    film = lightstudio.load(score, device=on[1])
    for number in 55, 50, 50, 3, 50:
        assert frame_hash(film.frame(number)) == whole[str(number)]
    trailed, bare = film.frame(50), lightstudio.load(score_with("", shot=MOVING)).frame(50)
    assert (trailed - bare.astype(int)).max() > 20


@pytest.mark.parametrize("seed", range(6))
def test_any_chain_of_memories_gives_one_film_in_any_order(device, seed):
    chance, effects = random.Random(seed), ""
    for _ in range(3):
        delay, keys = chance.randint(1, 3), f"at = '{chance.randrange(10)}f'\n"
        keys += chance.choice(["", f"duration = '{chance.randint(3, 12)}f'\n"])
        effects += chance.choice(
            [
                echo(delay, keys),
                echo(delay, f"{keys}history = '{delay}f'"),
                f"{TRAIL}{keys}inputs.decay = 0.6\n",
                earlier(f"LdrColor:-{delay}", keys),
            ]
        )
    timeline = timeline_with(effects, shot=MOVING.replace("6", "2"))
    whole, numbers = pictures_of(device, timeline), chance.choices(range(20), k=12)
    assert np.array_equal(pictures_of(device, timeline, numbers), whole[numbers])


def test_memory_holds_the_films_own_earlier_frames_and_history_shortens_the_replay(cpu):
    plain = pictures_of(cpu, timeline_with("", shot=MOVING), [47])
    for keys, first in ("at = 1", 10), ("at = 1\nhistory = '3f'", 47):
        timeline = timeline_with(echo(3, keys), shot=MOVING)
        assert timeline.describe(50).history.numbers == range(first, 50)
        assert np.array_equal(pictures_of(cpu, timeline, [50]), plain)


@pytest.mark.parametrize("size", [(64, 32), (51, 33)])
@pytest.mark.parametrize("back", [0, 1, 3, 8])
def test_an_earlier_frame_is_the_films_own_and_zeros_before_the_effect(device, size, back):
    film = {"size": size, "shot": MOVING.replace("6", "2")}
    plain = pictures_of(device, timeline_with("", **film))
    wanted = np.concatenate([plain[:4], 0 * plain[:back], plain[4 : 20 - back]])
    timeline = timeline_with(earlier(f"LdrColor:-{back}", "at = '4f'"), **film)
    assert np.array_equal(pictures_of(device, timeline), wanted)
    numbers = [19, 4, 5, 17, 17, 18, 9]
    assert np.array_equal(pictures_of(device, timeline, numbers), wanted[numbers])
    if back:
        assert timeline.describe(19).history.numbers == range(19 - back, 19)


def test_a_script_can_name_two_earlier_frames_itself_to_find_motion(cli, device):
    kernel = COPY.replace("image,\n", "image, cudaTextureObject_t older,\n").replace(
        "surf2Dwrite(tex2D<uchar4>(image, x, y)",
        "uchar4 p = tex2D<uchar4>(image, x, y); p.x = abs(p.x - tex2D<uchar4>(older, x, y).x);"
        "surf2Dwrite(p",
    )
    both = "inputs['Image:-1']), cuda.TextureObject(inputs[\"LdrColor:-2\"]"
    effect = write_effect(kernel, "-- not 'Image:-9'\n" + COPYING.replace("inputs.Image", both))
    plain = pictures_of(device, timeline_with("", shot=MOVING), [28, 29])[..., 0].astype(int)
    found = pictures_of(device, timeline_with(effect, shot=MOVING), [30])[0, ..., 0]
    assert found.any()
    assert np.array_equal(found, abs(plain[1] - plain[0]))
    assert "remembers 2 frames" in cli("check", "film.toml")[1]
    for name, options in ("whole", []), ("parts", ["--resume"]):
        assert cli("render", "film.toml", "--hashes", name, "--allow-code", *options)[0] == 0
    assert hashes_in("parts") == hashes_in("whole")


def test_earlier_frames_of_linear_light_and_of_another_effects_output(device):
    plain = pictures_of(device, timeline_with("", shot=MOVING), [29])
    kernel, body = (text.replace("uchar4", "float4") for text in (COPY, COPYING))
    body = body.replace("inputs.Image", "inputs['HdrColor:-1']")
    linear = write_effect(kernel, body, "stage = 'hdr'", "hdr.cu")
    assert np.array_equal(pictures_of(device, timeline_with(linear, shot=MOVING), [30]), plain)
    effects = painting("rtx.frameId", "output = 'Image'") + earlier("Out:-2")
    assert np.unique(pictures_of(device, timeline_with(effects), [9])).tolist() == [7]


def test_an_earlier_frame_adds_to_the_history_of_a_scripts_memory(cpu):
    body = ECHOING.replace("inputs.Image", "inputs['Image:-2']")
    effect = write_effect(ECHO, body, "inputs.delay = 3\nhistory = '3f'")
    plain = pictures_of(cpu, timeline_with("", shot=MOVING), [45])
    assert np.array_equal(pictures_of(cpu, timeline_with(effect, shot=MOVING), [50]), plain)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows_mean_the_same(cpu, encoding):
    plain = pictures_of(cpu, timeline_with(effect := echo(3)), [5])
    for file in Path("node.cu"), Path("node.cu.lua"):
        file.write_text(file.read_text(), encoding, newline="\r\n")
    assert np.array_equal(pictures_of(cpu, timeline_with(effect), [5]), plain)


@pytest.mark.parametrize("name", ["node.cu", "node.cu.lua"])
def test_code_in_a_code_page_is_refused_at_its_line(cpu, name):
    effect = echo(3)
    Path(name).write_bytes(b"\n\xe9\n" + Path(name).read_bytes())
    with pytest.raises(InputError, match=f"{name}:2: this is not UTF-8 text"):
        pictures_of(cpu, timeline_with(effect), [5])


def test_in_a_loop_memory_crosses_the_seam(cpu):
    film = {"film": "fps = 5\nloop = true", "shot": "duration = 2"}
    plain = pictures_of(cpu, timeline_with("", **film))
    for effect in echo(2, "history = '2f'"), earlier("Image:-2"):
        echoed = pictures_of(cpu, timeline_with(effect, **film))
        assert np.array_equal(echoed, np.roll(plain, 2, axis=0))


def test_the_preview_replays_and_follows_a_saved_script_or_kernel(device):
    timeline = timeline_with(echo(3), shot=MOVING)
    whole = pictures_of(device, timeline)
    with previewing(device, allow_code=True) as server:
        for number in 20, 21, 49:
            assert get(server, f"/frame?number={number}&height=16").status == 200
        assert np.array_equal(frame_of(server, 50), whole[50])
        Path("node.cu").write_text(ECHO.replace("(image, x, y)", "(image, width - 1 - x, y)"))
        assert np.array_equal(frame_of(server, 50), whole[50, :, ::-1])
        Path("node.cu.lua").write_text("function node() error('half typed') end")
        state_of(server)
        assert b"node.cu.lua:1: half typed" in get(server, "/frame?number=50").body


@pytest.mark.parametrize(
    "level",
    [
        "cuda.static(function() return math.random(255) end) ~ math.random(255)",
        "cuda.static(function() return math.random(255) end, rtx.frameId // 4)",
        "cuda.static(function() return inputs.frame.value + width end)",
        "(function(kept) kept[1] = kept[1] + 1 return kept[1] end)(cuda.static(table.pack, 7))",
    ],
)
def test_static_work_is_the_same_wherever_a_render_starts(cpu, level):
    timeline = timeline_with(painting(level, "at = 0.2"))
    whole, renderer = pictures_of(cpu, timeline), Renderer(cpu)
    renderer.rgb(replace(timeline.describe(15), size=(16, 16)))
    assert np.array_equal(renderer.rgb(timeline.describe(9)), whole[9])
    assert np.array_equal(pictures_of(cpu, timeline, [9]), whole[9:10])


@pytest.mark.parametrize("way", ["{}", "cuda.static(function() return {} end)"])
def test_one_scores_inputs_do_not_reach_the_next(cpu, way):
    renderer, level = Renderer(cpu), way.format("cuda.int(inputs.level or 5).value")
    for keys, wanted in ("inputs.level = 9", 9), ("", 5), ("inputs.level = 7", 7):
        assert renderer.rgb(timeline_with(painting(level, keys)).describe(1))[0, 0, 0] == wanted


def test_images_can_be_connected_to_a_scripts_own_names(device):
    first = painting(40, "output = 'Image'")
    body = COPYING.replace("inputs.Image", "inputs.Color")
    plain = pictures_of(device, timeline_with(""), [0])
    for source, wanted in ("Image", plain), ("Out", np.full_like(plain, 40)):
        second = write_effect(COPY, body, f"connect.Color = '{source}'", "second.cu")
        assert np.array_equal(pictures_of(device, timeline_with(first + second), [0]), wanted)


def test_verify_checks_a_claim_of_history(cli):
    verify = "verify", "film.toml", "--allow-code"
    score_with(echo(3, "history = '3f'"))
    assert [cli(*verify, "--update")[0], cli(*verify)[0]] == [0, 0]
    score_with(echo(3, "history = '2f'"))
    for options in (), ("--update",):
        status, said = cli(*verify, *options)
        assert (status, "the history of node.cu (2 frames) is too short" in said) == (1, True), said


def test_verify_notices_state_that_is_kept_in_secret(cli):
    counter = "local calls = 0 return function() calls = calls + 1 return calls end"
    body = f"local count = cuda.static(function() {counter} end)\n"
    body += COPYING.replace("int(width)", "int(math.min(count(), width))")
    status, said = cli("verify", score_with(write_effect(body=body)), "--allow-code", "--update")
    assert (status, "keep it in self.memory" in said) == (1, True)


def test_resuming_redoes_what_remembers_an_edit_and_what_a_script_changes(cli):
    def made():
        said = cli("render", "film.toml", "--hashes", "sums", "--resume", "--allow-code")[1]
        assert cli("render", "film.toml", "--hashes", "plain", "--allow-code")[0] == 0
        assert hashes_in("sums") == hashes_in("plain")
        return said

    shots = (
        "duration = 2\nlook.bloom = 0.1\n[[shot]]\nsource = 'noise.png'\npoints = 99\nduration = 6"
    )
    score = score_with(echo(3, "history = '3f'\nduration = 6"), film="fps = 5", shot=shots)
    assert "reused 0 of 4" in made()
    score.write_text(score.read_text().replace("0.1", "0.9"))
    assert "reused 2 of 4" in made()
    Path("node.cu.lua").write_text(
        Path("node.cu.lua").read_text().replace("frameId", "frameId * 2")
    )
    assert "reused 1 of 4" in made()
