import { clamp } from "./dom.js";
import { askFrame, paint, sleep } from "./server.js";

const SHRINKS = [1, 0.8, 0.64, 0.5, 0.4, 0.3];
const FEWEST_ROWS = 270; // below this the points set the pace, so only dropping frames helps
const SETTLING = 140; // milliseconds of rest before a frame is drawn in full
const QUICK = 60; // milliseconds within which a full frame is as good as a hurried one

/** Chooses the size at which frames come in time. */
class Pace {
  latency = 0;
  #step = 1;
  #times = [];

  height(most) {
    return Math.round(clamp(most * SHRINKS[this.#step], FEWEST_ROWS, most));
  }

  note(milliseconds, fps) {
    if (this.#times.push(milliseconds) < 5) return;
    // The median ignores the frame that had to load a shot.
    this.latency = this.#times.sort((a, b) => a - b)[2];
    this.#times = [];
    const load = this.latency / (1000 / clamp(fps, 15, 25));
    this.#step = clamp(this.#step + (load > 1.15) - (load < 0.6), 0, SHRINKS.length - 1);
  }
}

/** Asks for one frame at a time, always the newest that is wanted, so that none queue up. */
export class Screen {
  shown = null;
  busySince = null;
  #pace = new Pace();
  #running = false;
  #stirredAt = -Infinity;
  #fullTime = 0;
  #asked = "";

  /** `wanted` gives the film, its load, and the request for a moment some seconds ahead. */
  constructor(canvas, wanted, onChange) {
    Object.assign(this, { canvas, wanted, onChange });
  }

  get settled() {
    return !this.#running;
  }

  /** The picture is changing fast, so speed counts for more than sharpness. */
  stir() {
    this.#stirredAt = performance.now();
    this.update();
  }

  async update() {
    if (this.#running) return;
    this.#running = true;
    try {
      while (await this.#next());
    } catch (error) {
      this.#asked = "";
      this.shown = { mistakes: [{ message: `This frame failed: ${error.message}` }] };
    }
    [this.#running, this.busySince] = [false, null];
    this.onChange();
  }

  async #next() {
    const { film, load, playing, request } = this.wanted(this.#pace.latency / 1000);
    if (!film) return false;
    const stirred = performance.now() < this.#stirredAt + SETTLING;
    const hurried = playing || (stirred && this.#fullTime > QUICK);
    const key = JSON.stringify([load, request]);
    if (this.#asked === key && !playing) return false;
    if (this.#asked === `hurried ${key}` && hurried) return sleep(4).then(() => true);

    this.#asked = hurried ? `hurried ${key}` : key;
    const rows = Math.min(this.canvas.clientHeight * devicePixelRatio, film.size[1]);
    this.busySince = performance.now();
    this.onChange();
    const height = hurried ? this.#pace.height(rows) : null;
    const { bitmap, ...facts } = await askFrame({ ...request, height });
    const took = performance.now() - this.busySince;
    if (hurried) this.#pace.note(took, film.fps);
    else this.#fullTime = took;
    if (bitmap) paint(this.canvas, bitmap);
    [this.shown, this.busySince] = [{ ...facts, hurried, load }, null];
    this.onChange();
    if (!bitmap && playing) await sleep(250);
    return true;
  }
}
