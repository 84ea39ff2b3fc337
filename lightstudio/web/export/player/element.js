import STYLE from "./element.css";
import { Clock } from "./clock.js";
import { PATIENCE } from "./download.js";
import { Player } from "./player.js";
import { Shape } from "./shape.js";
import { fetched } from "./stream.js";
import { svg } from "./titles.js";

const FORMAT = 2;
const SPEAKER = "M3.5 8v4H6l3.5 3V5L6 8z";
// Each button's label, and its paths when pressed and when not.
const BUTTONS = {
  pause: ["Pause", "M7 5v10l8-5z", "M7.5 5v10M12.5 5v10"],
  sound: [
    "Sound",
    `${SPEAKER}m9-.5a3.5 3.5 0 0 1 0 5m2.3-7.2a6.5 6.5 0 0 1 0 9.4`,
    `${SPEAKER}M13 8l4 4m0-4-4 4`,
  ],
};
const SETTINGS = ["src", "alt", "lean", "paused", "currentTime", "muted"];
const CALM = matchMedia("(prefers-reduced-motion: reduce)");

function html(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** <light-studio src="folder/">. docs/reference/web.md lists what a page can set and read. */
class LightStudio extends HTMLElement {
  static observedAttributes = ["src", "alt", "class", "style"];
  #root = this.attachShadow({ mode: "open" });
  #sheet = new CSSStyleSheet();
  #shape = new Shape(this);
  #clock = new Clock();
  #life = null;
  #view = null;
  #player = null;
  #paused = false;
  #ready = false;
  #error = null;
  #buttons = {};

  connectedCallback() {
    // A page's own script may have set these before this one ran.
    for (const name of SETTINGS.filter((name) => Object.hasOwn(this, name))) {
      const value = this[name];
      delete this[name];
      this[name] = value;
    }
    this.#life?.abort();
    this.#life = new AbortController();
    const { signal } = this.#life;
    this.#player = this.#error = null;
    this.#clock.load();
    this.#view = this.#build(signal);
    this.#label();
    this.#shape.update();
    addEventListener("resize", () => this.#shape.update(), { signal });
    // Two scenes on one page take turns at the sound.
    const giveWay = ({ detail }) => detail === this || this.muted || (this.muted = true);
    addEventListener("lightstudio-sound", giveWay, { signal });
    if (!this.muted) this.muted = false;
    if (this.hasAttribute("src")) this.#open(this.#view, signal);
  }

  disconnectedCallback() {
    this.#life?.abort();
    this.#life = this.#player = null;
    this.#clock.close();
  }

  attributeChangedCallback(name, old) {
    if (name === "src") {
      [this.#ready, this.#error] = [false, null];
      // A time that was set before there was any scene is meant for the first.
      if (old !== null) this.#clock.seconds = 0;
    }
    if (!this.#life) return;
    if (name === "src") this.connectedCallback();
    else if (name === "alt") this.#label();
    else this.#shape.update();
  }

  get src() {
    return this.getAttribute("src") ?? "";
  }

  set src(src) {
    this.#reflect("src", src || null);
  }

  get alt() {
    return this.getAttribute("alt") ?? this.#player?.scene.label ?? "";
  }

  set alt(alt) {
    this.#reflect("alt", alt);
  }

  get lean() {
    return parseFloat(this.getAttribute("lean") ?? 1) || 0;
  }

  set lean(lean) {
    this.#reflect("lean", lean);
  }

  get ready() {
    return this.#ready;
  }

  get error() {
    return this.#error;
  }

  get paused() {
    return this.#paused;
  }

  set paused(paused) {
    this.#paused = Boolean(paused);
    this.#player?.update();
  }

  get currentTime() {
    return this.#clock.seconds;
  }

  set currentTime(seconds) {
    this.#clock.seconds = Number.isFinite(+seconds) ? Math.max(seconds, 0) : 0;
    this.#player?.update();
  }

  get duration() {
    return this.#clock.duration;
  }

  get muted() {
    return this.#clock.muted;
  }

  set muted(muted) {
    const clock = this.#clock;
    if (muted || (this.#player && !clock.url)) {
      clock.mute();
    } else {
      if (clock.url) dispatchEvent(new CustomEvent("lightstudio-sound", { detail: this }));
      clock.unmute().catch((error) => {
        this.#view?.warn(error);
        this.muted = true;
      });
    }
    this.#player?.update();
  }

  get points() {
    return this.#player?.live ? this.#player.drawn : 0;
  }

  #reflect(name, value) {
    if (value === null || value === undefined) this.removeAttribute(name);
    else this.setAttribute(name, value);
  }

  async #open(view, signal) {
    let folder;
    const showPoster = () => {
      view.late = true;
      Object.assign(view.poster, { src: new URL("poster.jpg", folder), hidden: false });
    };
    const timer = setTimeout(showPoster, PATIENCE);
    try {
      folder = new URL(this.src.replace(/(?<=.)\/*$/, "/") || "./", document.baseURI);
      if (folder.protocol === "file:") {
        this.#root.append(
          html(
            "p",
            {},
            "This is the poster. The light needs a web server, such as: python3 -m http.server",
          ),
        );
        throw new Error("a page that is opened from disk cannot load its points");
      }
      const response = await fetched(new URL("scene.json", folder), { signal, cache: "no-cache" });
      const scene = await response.json();
      signal.throwIfAborted();
      if (scene.lightstudio > FORMAT) throw new Error("this export needs its own, newer light.js");
      this.#play(view, scene, folder, signal);
    } catch (error) {
      if (signal.aborted) return;
      view.fail(error);
      if (folder) showPoster();
    } finally {
      clearTimeout(timer);
    }
  }

  #build(signal) {
    const host = this;
    const canvas = html("canvas", { role: "img", hidden: true });
    const poster = html("img", { alt: "", hidden: true, onerror: () => poster.remove() });
    const titles = svg("svg", { class: "titles", part: "titles", role: "none" });
    for (const [part, [ariaLabel, on, off]] of Object.entries(BUTTONS)) {
      const paths = [svg("path", { d: on, class: "on" }), svg("path", { d: off, class: "off" })];
      const icon = svg("svg", { viewBox: "0 0 20 20" }, ...paths);
      this.#buttons[part] = html(
        "button",
        { part, ariaLabel, title: ariaLabel, hidden: true },
        icon,
      );
    }
    const { pause, sound } = this.#buttons;
    pause.onclick = () => (this.paused = !this.paused);
    sound.onclick = () => {
      this.muted = !this.muted;
      if (!this.muted) this.paused = false;
    };
    const controls = html("div", { part: "controls" }, pause, sound);
    // The element may lie in a link, or in a card that takes clicks.
    controls.onclick = (event) => (event.preventDefault(), event.stopPropagation());
    this.#sheet.replaceSync(STYLE);
    this.#root.adoptedStyleSheets = [this.#sheet, this.#shape.sheet];
    const parts = [canvas, poster, titles, html("slot"), controls];
    this.#root.replaceChildren(html("div", { className: "stage" }, ...parts), this.#shape.spacer);
    // A listener may change the element, so it is called only when the work at hand is done.
    const announce = (event) => queueMicrotask(() => signal.aborted || host.dispatchEvent(event));
    return {
      canvas,
      poster,
      titles,
      size: [this.clientWidth, this.clientHeight],
      onScreen: false,
      late: false,
      get calm() {
        return CALM.matches;
      },
      get paused() {
        return host.paused;
      },
      get lean() {
        return host.lean;
      },
      warn: (error) => signal.aborted || console.warn(`lightstudio: ${error.message}`),
      fail(error) {
        if (signal.aborted) return;
        this.warn(error);
        host.#error = error;
        announce(new ErrorEvent("error", { error, message: error.message }));
      },
      ready() {
        if (!host.#ready) announce(new Event("ready"));
        host.#ready = true;
      },
      show(live) {
        const states = { hidden: !live, ariaPressed: `${host.paused}` };
        if (canvas.hidden === live || pause.ariaPressed !== states.ariaPressed) {
          [canvas.hidden, poster.hidden] = [!live, live];
          Object.assign(pause, states);
        }
        if (sound.ariaPressed !== `${!host.muted}`) sound.ariaPressed = !host.muted;
      },
      placePoster(src, left, top, width, height) {
        const [across, down] = this.size;
        const box = Object.entries({ left, top, width, height });
        for (const [key, pixels] of box) poster.style[key] = `${pixels}px`;
        poster.classList.toggle("narrow", left > 1 || left + width < across - 1);
        poster.classList.toggle("short", top > 1 || top + height < down - 1);
        poster.hidden = false;
        if (poster.src !== src) poster.src = src;
      },
    };
  }

  #label() {
    this.#view.canvas.ariaLabel = this.#view.poster.alt = this.alt;
  }

  #play(view, scene, folder, signal) {
    const shape = scene.size.join(" / ");
    this.#sheet.replaceSync(
      `${STYLE} :host { background: ${scene.background}; color: ${scene.ink} }
      .spacer { aspect-ratio: ${shape} } img { --edge: ${scene.posterEdge ?? 12}% }`,
    );
    const player = (this.#player = new Player(view, scene, folder, this.#clock, signal));
    if (!this.muted) this.muted = false;
    this.#label();
    this.#buttons.sound.hidden = !player.clock.url;

    const sized = new ResizeObserver(() => {
      view.size = [this.clientWidth, this.clientHeight];
      player.update();
    });
    const seen = new IntersectionObserver((entries) => {
      view.onScreen = entries.at(-1).isIntersecting;
      player.update();
      // A browser takes the oldest context when a page has too many, and does not give it back.
      if (view.onScreen && player.lost && this.muted) this.connectedCallback();
    });
    for (const observer of [sized, seen]) {
      observer.observe(this);
      signal.addEventListener("abort", () => observer.disconnect());
    }
    CALM.addEventListener("change", () => player.update(), { signal });
  }
}

// A page with two scenes may load this twice.
if (!customElements.get("light-studio")) customElements.define("light-studio", LightStudio);
