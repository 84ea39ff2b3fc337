import { inCorner } from "./layout.js";
import { valuesAt } from "./tracks.js";

const families = new Set();

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** A font's file is named after its contents, so exports can share one. */
function familyOf(name, address) {
  const family = `lightstudio-${name.split(".")[0]}`;
  if (!families.has(family)) {
    families.add(family);
    const options = { weight: "1 1000", display: "swap" };
    document.fonts.add(new FontFace(family, `url(${JSON.stringify(address(name))})`, options));
  }
  return family;
}

/** The film's titles as text, over its logos as images. Only those on show are in the page. */
export class Titles {
  #shown = new Map();
  #all;

  constructor(layer, scene, address) {
    Object.assign(this, { layer, scene, address });
    this.#all = [...(scene.logos ?? []), ...scene.titles];
    // A title that grows counts at its largest.
    const sizes = scene.titles.map(({ tracks: { size } }) =>
      Math.max(...(Array.isArray(size) ? size : size.values.flat())),
    );
    this.smallest = Math.min(...sizes);
  }

  show({ heard, seen }, placed, room) {
    for (const title of this.#all) {
      const frame = title.steady ? seen : heard - title.first;
      if (!title.steady && (frame < 0 || frame >= title.frames)) {
        this.#shown.get(title)?.remove();
        this.#shown.delete(title);
        continue;
      }
      if (!this.#shown.has(title)) this.#add(title);
      const { place, size, tracking, colour, opacity, shadow } = valuesAt(title.tracks, frame);
      const { x, y, scale, squeeze } = title.corner ? inCorner(this.scene, title, ...room) : placed;
      const inwards = squeeze ? (0.5 - title.share) * squeeze : 0;
      const element = this.#shown.get(title);
      const translate = `${x + (place[0] + inwards) * scale}px ${y + place[1] * scale}px`;
      Object.assign(element.style, { translate, opacity });
      if (title.image) {
        element.setAttribute("width", size[0] * scale);
        element.setAttribute("height", size[1] * scale);
        continue;
      }
      const dark = `0 0 0.16em rgb(0 0 0 / ${shadow})`;
      Object.assign(element.style, {
        fontSize: `${size * scale}px`,
        letterSpacing: `${tracking}em`,
        fill: `rgb(${colour})`,
        textShadow: shadow[0] ? [dark, dark, dark] : "",
      });
    }
  }

  #text(title) {
    const lines = title.lines.map((line, row) =>
      svg("text", { y: `${row * title.spacing}em` }, line),
    );
    const group = svg("g", { "text-anchor": title.anchor }, ...lines);
    group.style.fontWeight = title.weight;
    group.style.fontFamily = [
      ...title.fonts.map((name) => familyOf(name, this.address)),
      "sans-serif",
    ];
    return group;
  }

  #add(title) {
    const group = title.image
      ? svg("image", { href: this.address(title.image) })
      : this.#text(title);
    // Later entries of the score lie on top.
    const later = this.#all.slice(this.#all.indexOf(title) + 1);
    this.layer.insertBefore(
      group,
      this.#shown.get(later.find((one) => this.#shown.has(one))) ?? null,
    );
    this.#shown.set(title, group);
  }
}
