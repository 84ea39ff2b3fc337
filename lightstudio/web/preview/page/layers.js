import { byId, make } from "./dom.js";

const NAMED_ROWS = 8; // more make the bars too thin for their names
const MOST_ROWS = 24; // on each side of the shots, past which bars share a row

/** A row for each layer, counted from the shots. `choose` gets the rows that its time has used. */
function rowsBy(layers, choose) {
  const rows = [];
  for (const { start, stop } of layers) {
    const used = rows.filter(
      (_, index) => layers[index].start < stop && start < layers[index].stop,
    );
    rows.push(choose(used));
  }
  return rows;
}

const countOf = (rows) => Math.max(-1, ...rows) + 1;

function firstFree(used) {
  const taken = new Set(used);
  let row = 0;
  while (taken.has(row)) row++;
  return row;
}

/**
 * Each layer goes beyond all those that it meets, so that the rows show their order. A long chain
 * of layers that overlap would need a row for each, and takes the first free rows instead.
 */
function rowsOf(layers) {
  const ordered = rowsBy(layers, countOf);
  const rows = countOf(ordered) > NAMED_ROWS ? rowsBy(layers, firstFree) : ordered;
  return rows.map((row) => row % MOST_ROWS);
}

function ramp(layer, passage) {
  const element = make("i", passage.exit ? "ramp exit" : "ramp");
  const stop = passage.exit ? layer.stop : passage.stop;
  element.style.width = `${(100 * (stop - passage.start)) / (layer.stop - layer.start)}%`;
  return element;
}

function barOf(layer, placed) {
  const { name, number, line, order, passages } = layer;
  const ramps = passages.map((passage) => ramp(layer, passage));
  const bar = placed("layer", layer, ...ramps, make("span", "", name));
  const moves = passages.map((passage) => passage.name).join(", then ");
  bar.title = `${name}\nLayer ${number}, line ${line}, order ${order}\n${moves}`.trim();
  bar.dataset.start = layer.typical;
  return bar;
}

/** The bars over and under the shots, with the front one at the top. */
export class LayerLanes {
  #bars = new Map();

  /** `layers` go from back to front, and `placed` makes an element at its time. */
  list(layers, placed) {
    this.#bars = new Map(layers.map((layer) => [layer, barOf(layer, placed)]));
    const over = layers.filter(({ order }) => order >= 0);
    const behind = layers.filter(({ order }) => order < 0).reverse();
    const rows = this.#fill("over", over) + this.#fill("behind", behind);
    byId("timeline").style.setProperty("--layer-rows", rows);
  }

  show(number) {
    for (const [{ start, stop }, bar] of this.#bars) {
      bar.classList.toggle("current", start <= number && number < stop);
    }
  }

  /** Gives the number of rows. The layer that is nearest to the shots comes first. */
  #fill(id, layers) {
    const rows = rowsOf(layers);
    const count = countOf(rows);
    const bars = layers.map((layer) => this.#bars.get(layer));
    rows.forEach((row, index) => {
      bars[index].style.setProperty("--row", id === "over" ? count - 1 - row : row);
    });
    byId(id).style.setProperty("--rows", count);
    byId(id).replaceChildren(...bars);
    return count;
  }
}
