import STYLE from "./element.css";
import { Player } from "./player.js";
import { fetched } from "./stream.js";
import { svg } from "./titles.js";

const FORMAT = 1;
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
const CALM = matchMedia("(prefers-reduced-motion: reduce)");

function html(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** <light-studio src="folder/">. docs/web.md lists what a page can set and read. */
class LightStudio extends HTMLElement {
  static observedAttributes = ["src", "alt"];
  #root = this.attachShadow({ mode: "open" });
  #sheet = new CSSStyleSheet();
  #life = null;
  #player = null;
  #paused = false;
  #start = 0;
  #buttons = {};

  connectedCallback() {
    // A page's own script may have set these before this one ran.
    for (const name of ["paused", "currentTime", "muted"].filter((name) =>
      Object.hasOwn(this, name),
    )) {
      const value = this[name];
      delete this[name];
      this[name] = value;
    }
    this.#life?.abort();
    this.#life = new AbortController();
    this.#player = null;
    if (this.hasAttribute("src")) this.#open(this.#life.signal);
  }

  disconnectedCallback() {
    this.#life.abort();
    this.#life = null;
  }

  attributeChangedCallback(name) {
    if (name === "alt") this.#label();
    else if (this.#life) this.connectedCallback();
  }

  get paused() {
    return this.#paused;
  }

  set paused(paused) {
    this.#paused = Boolean(paused);
    this.#player?.update();
  }

  get currentTime() {
    return this.#player?.clock.seconds ?? this.#start;
  }

  set currentTime(seconds) {
    this.#start = Number.isFinite(+seconds) ? Math.max(seconds, 0) : 0;
    if (this.#player) this.#player.clock.seconds = this.#start;
    this.#player?.update();
  }

  get duration() {
    return this.#player?.clock.duration ?? NaN;
  }

  get muted() {
    return this.#player?.clock.muted ?? true;
  }

  set muted(muted) {
    const player = this.#player;
    if (!player?.clock.url) return;
    if (muted) {
      player.clock.mute();
    } else {
      dispatchEvent(new CustomEvent("lightstudio-sound", { detail: this }));
      player.clock.unmute().catch((error) => {
        player.view.warn(error);
        this.muted = true;
      });
    }
    player.update();
  }

  get points() {
    return this.#player?.live ? this.#player.drawn : 0;
  }

  async #open(signal) {
    const folder = new URL(
      this.getAttribute("src").replace(/(?<=.)\/*$/, "/") || "./",
      document.baseURI,
    );
    const view = this.#build(signal);
    try {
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
      if (scene.lightstudio > FORMAT) throw new Error("this export needs its own, newer light.js");
      this.#play(view, scene, folder, signal);
    } catch (error) {
      if (signal.aborted) return;
      view.warn(error);
      this.#sheet.replaceSync(`${STYLE} :host { aspect-ratio: 16 / 9 }`);
      Object.assign(view.poster, { src: new URL("poster.jpg", folder), hidden: false });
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
    this.#root.adoptedStyleSheets = [this.#sheet];
    this.#root.replaceChildren(canvas, poster, titles, html("slot"), controls);
    return {
      canvas,
      poster,
      titles,
      size: [this.clientWidth, this.clientHeight],
      onScreen: false,
      get calm() {
        return CALM.matches;
      },
      get paused() {
        return host.paused;
      },
      get lean() {
        return parseFloat(host.getAttribute("lean") ?? 1) || 0;
      },
      warn: (error) => signal.aborted || console.warn(`lightstudio: ${error.message}`),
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
    const { view, scene } = this.#player ?? {};
    if (view) view.canvas.ariaLabel = view.poster.alt = this.getAttribute("alt") ?? scene.label;
  }

  #play(view, scene, folder, signal) {
    const shape = scene.size.join(" / ");
    this.#sheet.replaceSync(
      `${STYLE} :host { aspect-ratio: ${shape}; background: ${scene.background}; color: ${scene.ink} }`,
    );
    const player = (this.#player = new Player(view, scene, folder, signal));
    player.clock.seconds = this.#start;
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
      if (view.onScreen && player.lost && this.muted) {
        this.#start = this.currentTime;
        this.connectedCallback();
      }
    });
    for (const observer of [sized, seen]) {
      observer.observe(this);
      signal.addEventListener("abort", () => observer.disconnect());
    }
    CALM.addEventListener("change", () => player.update(), { signal });
    // Two scenes on one page take turns at the sound.
    const giveWay = ({ detail }) => detail === this || this.muted || (this.muted = true);
    addEventListener("lightstudio-sound", giveWay, { signal });
  }
}

// A page with two scenes may load this twice.
if (!customElements.get("light-studio")) customElements.define("light-studio", LightStudio);
