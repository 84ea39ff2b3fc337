import { Download, FIRST_POINTS, SHARP_POINTS } from "./download.js";
import { layOut } from "./layout.js";
import { Pace } from "./pace.js";
import { Painter } from "./painter.js";
import { PhotoDownload } from "./photo_download.js";
import { Pointer } from "./pointer.js";
import { fetched } from "./stream.js";
import { Titles } from "./titles.js";
import { clamp, framesAt, pulsesAt, valuesAt } from "./tracks.js";
import { asPhoto } from "./warp.js";

const DOUBLING = 0.13; // seconds in which the points that are drawn may double
const LEAN = 0.13; // radians, with the pointer at the edge
const PHOTO_LEAN = 0.06; // less, since all that it uncovers is a guess

/** One scene in one element: it draws live where it can, and else shows the poster. */
export class Player {
  drawn = 0;
  lost = false;
  #painter = null;
  #download = null;
  #photo = null;
  #notes = [];
  #pace = new Pace();
  #failed = false;
  #request = 0;
  #then = 0;

  /** `view` is the element's parts, and its `paused`, `onScreen`, `calm`, `lean` and `size`. */
  constructor(view, scene, folder, clock, signal) {
    Object.assign(this, { view, scene, clock, signal });
    this.address = (name) => new URL(`${name}?${scene.files[name]}`, folder).href;
    const sound = scene.files["sound.m4a"] && this.address("sound.m4a");
    clock.load(sound, scene.frames / scene.fps);
    this.titles = new Titles(view.titles, scene, this.address);
    this.pointer = new Pointer(view.canvas, signal);
    const onContext = (event) => {
      // Only a page that asks for its context back gets it.
      event.preventDefault();
      [this.#painter, this.lost] = [null, event.type === "webglcontextlost"];
      this.update();
    };
    for (const change of ["lost", "restored"]) {
      view.canvas.addEventListener(`webglcontext${change}`, onContext, { signal });
    }
    view.poster.addEventListener("load", () => this.update());
    view.poster.addEventListener("error", () => {
      if (view.calm) view.fail(new Error(`${view.poster.src} cannot be shown`));
    });
    signal.addEventListener("abort", () => {
      cancelAnimationFrame(this.#request);
      this.#painter?.release();
    });
  }

  get live() {
    return this.#able && !(this.#download ?? this.#photo ?? this.view).late && !this.#photo?.late;
  }

  get #able() {
    return !this.#failed && !this.lost && !this.view.calm;
  }

  /** Call this after any change. Nothing runs, or loads, while the element is off screen. */
  update() {
    const { view } = this;
    if (this.signal.aborted) return;
    this.clock.running = !view.paused;
    if (this.#able && view.onScreen) this.#start();
    view.show(this.live);
    if (view.calm && view.poster.naturalWidth) view.ready();
    if (!this.live) this.#showPoster();
    else if (view.onScreen) this.#request ||= requestAnimationFrame((now) => this.#tick(now));
  }

  #start() {
    try {
      this.#painter ??= new Painter(this.view.canvas, this.scene);
    } catch (error) {
      return this.#fail(error);
    }
    if (this.#download || this.#photo) return;
    const { signal } = this;
    if (this.scene.photo) {
      this.#photo = new PhotoDownload(this.scene, this.view.late, () => this.update());
      this.#photo.run(this.address, signal).catch((error) => this.#fail(error));
    }
    if (!this.scene.count) return;
    this.#download = new Download(this.scene, this.view.late, () => this.update());
    this.#download.run(this.address("points.bin"), signal).catch((error) => this.#fail(error));
    if (!this.scene.files["notes.json"]) return;
    fetched(this.address("notes.json"), { signal, priority: "low" })
      .then(async (response) => {
        this.#notes = await response.json();
        this.update();
      })
      .catch((error) => this.view.warn(error));
  }

  #fail(error) {
    this.#failed = true;
    this.view.fail(error);
    this.update();
  }

  #showPoster() {
    const { scene, view } = this;
    const { light, titles } = layOut(scene, this.titles.smallest, ...view.size);
    const width = (light.scale * scene.size[0]) / scene.size[1];
    view.placePoster(
      this.address("poster.jpg"),
      light.x - width / 2,
      light.y - light.scale / 2,
      width,
      light.scale,
    );
    this.titles.show({ heard: scene.poster, seen: scene.poster }, titles, view.size);
  }

  #tick(now) {
    const { view, scene } = this;
    const elapsed = this.#then ? now - this.#then : 0;
    this.#request = this.#then = 0;
    if (!this.live || !view.onScreen || !this.#painter || !view.size.every(Boolean)) return;
    const arrived = this.#photo && !this.#photo.files ? 0 : (this.#download?.usable ?? 0);
    if (view.paused) {
      this.drawn = arrived;
    } else {
      // A long gap is a hidden tab, after which the light goes on where it was.
      const seconds = Math.min(elapsed / 1000, 0.25);
      if (elapsed) this.#pace.note(elapsed);
      this.clock.tick(seconds);
      this.pointer.follow(seconds);
      const grown = Math.max(this.drawn * 2 ** (seconds / DOUBLING), FIRST_POINTS);
      this.drawn = Math.floor(Math.min(grown, arrived, this.#pace.points(scene.count)));
      this.#then = now;
      this.update();
    }
    this.#draw();
    if (this.drawn || this.#photo?.files) view.ready();
  }

  #draw() {
    const { view, scene, drawn } = this;
    const { seconds } = this.clock;
    const frames = framesAt(scene, seconds);
    const { light, titles } = layOut(scene, this.titles.smallest, ...view.size);
    const density = this.#pace.density(...view.size, !view.paused);
    const [width, height] = view.size.map((side) => Math.max(Math.round(side * density), 2));
    const pulses = pulsesAt(this.#notes, scene, frames.heard);
    const { x, y, presence } = this.pointer;
    const strength = presence * view.lean;
    // Points in the photo style have nothing behind their subject to turn towards.
    const turn = (scene.photo ? PHOTO_LEAN : scene.style === "photo" ? 0 : LEAN) * strength;
    const sparse = Math.log(SHARP_POINTS / drawn) / Math.log(SHARP_POINTS / FIRST_POINTS);
    const shorter = Math.min(scene.size[0] / scene.size[1], 1);
    const values = {
      ...valuesAt(scene.tracks, frames.seen),
      seed: [scene.seed],
      time: [scene.closed ? frames.heard / scene.fps : seconds],
      frame: [light.x, light.y, light.scale, (light.scale * shorter) / 2].map(
        (part) => part * density,
      ),
      pulses: pulses.flat(),
      pulseCount: [pulses.length],
      pointer: [((x + 1) / 2) * width, ((y + 1) / 2) * height, Math.min(strength, 2)],
      lean: [x, y].map((part) => clamp(part, -1, 1) * turn),
      drawn: [drawn],
      haze: [Math.sqrt(clamp(sparse, 0, 1)) * (1 - drawn / scene.count)],
    };
    const uniforms = scene.photo ? asPhoto(values) : values;
    this.#painter.paint(this.#download?.stream, this.#photo?.files, uniforms, width, height);
    this.titles.show(frames, titles, view.size);
  }
}
