import { byId, clamp, make, setText, wheelPixels } from "./dom.js";
import { LayerLanes } from "./layers.js";
import { arrangeMarkers, joinedMarkers } from "./markers.js";
import { formerIndices } from "./matching.js";
import { watchScrubbing } from "./scrubbing.js";
import { askFrame, paint } from "./server.js";

const TICK_SECONDS = [
  0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 14400, 43200,
];
const TICK_ROOM = 72; // pixels, as is the next
const BAR_ROOM = 28;
const TITLE_ROWS = 4;
const WIDEST = 32000; // device pixels, which a canvas can still be
const FRAME_ROOM = 24; // pixels, at the closest
const THUMBNAIL_ROWS = 156;

export function formatTime(seconds) {
  const hundredths = Math.round(seconds * 100);
  const rest = ((hundredths % 6000) / 100).toFixed(2).padStart(5, "0");
  return `${Math.floor(hundredths / 6000)}:${rest}`;
}

export class Timeline {
  #film = null;
  #peaks = [];
  #shots = [];
  #layers = new LayerLanes();
  #thumbnails = [];
  #unpainted = [];
  #number = 0;
  #zoom = 1;

  constructor(seek) {
    const strip = byId("timeline");
    watchScrubbing(
      strip,
      byId("window"),
      (share, target) =>
        this.#film && seek(Math.round(target?.dataset.start ?? share * this.#film.frames)),
      (times, share) => this.#film && this.zoom(times, share),
    );
    strip.onwheel = (event) => {
      if (!this.#film || event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) return;
      event.preventDefault();
      const { left, width } = strip.getBoundingClientRect();
      this.zoom(2 ** (-wheelPixels(event) / 300), (event.clientX - left) / width);
    };
    // The deck's height depends on its width, so what is watched is a row whose height is fixed.
    new ResizeObserver(() => this.#film && this.zoom(1)).observe(byId("transport"));
    document.fonts.onloadingdone = () => this.#film && this.zoom(1);
  }

  /** The place that stays put is a share of the film. */
  zoom(times, place = this.#number / this.#film.frames) {
    const [strip, view] = [byId("timeline"), byId("window")];
    const [before, scrolled] = [strip.clientWidth, view.scrollLeft];
    const widest = Math.min(WIDEST / devicePixelRatio, FRAME_ROOM * this.#film.frames);
    this.#zoom = Math.max(Math.min(this.#zoom * times, widest / view.clientWidth), 1);
    strip.style.width = `${100 * this.#zoom}%`;
    view.scrollLeft = scrolled + place * (strip.clientWidth - before);
    this.#scale();
  }

  #keepInView(number) {
    const view = byId("window");
    const x = (number / this.#film.frames) * byId("timeline").clientWidth - view.scrollLeft;
    if (x < 0 || x > view.clientWidth - 24) view.scrollLeft += x - view.clientWidth / 4;
  }

  set film(film) {
    const former = formerIndices(this.#film?.shots ?? [], film.shots);
    this.#film = film;
    // The old thumbnails stay until the new ones come, so that a save does not flicker.
    this.#thumbnails = film.thumbnails ? former.map((was) => this.#thumbnails[was]) : [];
    this.#unpainted = film.thumbnails ? [...film.shots.keys()].slice(0, 48) : [];
    this.#shots = film.shots.map((shot, index) => {
      const block = this.#placed("shot", shot, make("span", "", shot.name));
      block.firstChild.dataset.number = index + 1;
      block.prepend(this.#thumbnails[index] ?? "");
      return block;
    });
    const passages = film.shots.flatMap((shot) =>
      shot.passages.map((one) =>
        this.#placed(one.exit ? "passage exit" : "passage", one, one.name),
      ),
    );
    byId("shots").replaceChildren(...this.#shots);
    byId("passages").replaceChildren(...passages);
    const markers = joinedMarkers(film.markers);
    byId("markers").replaceChildren(...markers.map((marker) => this.#marker(marker)));
    this.#layers.list(film.layers, (...parts) => this.#placed(...parts));
    this.#listTitles();
    byId("music").hidden = !film.sound && !film.bars.length;
    byId("timeline").ariaValueMax = film.frames - 1;
    this.zoom(1);
  }

  set peaks(peaks) {
    this.#peaks = peaks;
    this.#drawWaveform();
  }

  show(number, current, held) {
    const { fps, frames, shots } = this.#film;
    const time = formatTime(number / fps);
    byId("playhead").style.setProperty("--start", number / frames);
    setText(byId("time"), time);
    setText(byId("frame"), `frame ${number}${shots.length > 1 ? ` · shot ${current + 1}` : ""}`);
    if (number !== this.#number && !byId("timeline").matches(":active")) this.#keepInView(number);
    this.#number = number;
    byId("timeline").ariaValueNow = number;
    byId("timeline").ariaValueText = `${time}, frame ${number}, ${shots[current].name}`;
    byId("shots").querySelector(".current")?.classList.remove("current");
    this.#shots[current].classList.add("current");
    this.#layers.show(number);
    for (const shot of [current, ...held.keys()]) {
      this.#shots[shot].classList.toggle("held", held.has(shot));
    }
  }

  /** One at a time, and only while `isIdle`, since they share the renderer with the picture. */
  async paintThumbnails(isIdle) {
    if (this.painting) return;
    this.painting = true;
    while (this.#unpainted.length && isIdle()) {
      const [film, index] = [this.#film, this.#unpainted.shift()];
      const query = { number: film.shots[index].typical, height: THUMBNAIL_ROWS, thumbnail: 1 };
      const { bitmap, load } = await askFrame(query).catch(() => ({}));
      // The server may have loaded a save that this page has yet to hear of.
      if (!bitmap || film !== this.#film || load !== film.load) continue;
      paint((this.#thumbnails[index] ??= make("canvas", "")), bitmap);
      this.#shots[index].prepend(this.#thumbnails[index]);
    }
    this.painting = false;
  }

  #placed(kind, { start, stop, name }, ...children) {
    const element = make("div", `placed ${kind}`, ...children);
    const { frames } = this.#film;
    element.style.setProperty("--start", start / frames);
    if (stop !== undefined) {
      element.classList.add("spanning");
      element.style.setProperty("--length", (Math.min(stop, frames) - start) / frames);
    }
    if (name) element.title = name;
    return element;
  }

  #marker(marker) {
    const element = this.#placed("marker", marker, marker.name);
    element.dataset.start = marker.start;
    return element;
  }

  #listTitles() {
    const ends = [];
    const blocks = this.#film.titles
      .toSorted((a, b) => a.start - b.start)
      .map((title) => {
        const free = ends.findIndex((end) => end <= title.start);
        const row = free < 0 ? Math.min(ends.length, TITLE_ROWS - 1) : free;
        ends[row] = title.stop;
        const block = this.#placed("title", title, title.name);
        block.style.setProperty("--row", row);
        return block;
      });
    byId("titles").style.setProperty("--rows", ends.length);
    byId("titles").replaceChildren(...blocks);
  }

  /** All that depends on the width. */
  #scale() {
    const { fps, frames, bars } = this.#film;
    const [width, seconds] = [byId("timeline").clientWidth, frames / fps];
    const step = TICK_SECONDS.find((step) => (step / seconds) * width >= TICK_ROOM) ?? seconds;
    const ticks = [];
    for (let tick = 0; tick * step < seconds * (1 - 40 / width); tick++) {
      const label = formatTime(tick * step).slice(0, step < 1 ? -1 : -3);
      ticks.push(this.#placed("tick", { start: tick * step * fps }, label));
    }
    byId("ruler").replaceChildren(...ticks);
    const every = 2 ** Math.max(Math.ceil(Math.log2((BAR_ROOM * bars.length) / width)), 0);
    const lines = bars.flatMap((start, bar) =>
      bar % every || start < 0 ? [] : this.#placed("bar", { start }, `${bar + 1}`),
    );
    byId("bars").replaceChildren(...lines);
    arrangeMarkers(byId("markers"), frames, width / this.#zoom);
    this.#drawWaveform();
  }

  #drawWaveform() {
    const canvas = byId("waveform");
    const width = (canvas.width = Math.round(canvas.clientWidth * devicePixelRatio));
    const height = (canvas.height = Math.round(canvas.clientHeight * devicePixelRatio));
    const [pen, peaks] = [canvas.getContext("2d"), this.#peaks];
    const bar = Math.round(2 * devicePixelRatio);
    const stride = bar + Math.round(devicePixelRatio);
    pen.fillStyle = getComputedStyle(canvas).color;
    for (let x = 0; peaks.length && x < width; x += stride) {
      const [from, to] = [x, x + stride].map((edge) => Math.floor((edge / width) * peaks.length));
      const reach = clamp((Math.max(...peaks.slice(from, to + 1)) / 255) * 0.8 * height, 1, height);
      pen.fillRect(x, (height - reach) / 2 + 0.1 * height, bar, reach);
    }
  }
}
