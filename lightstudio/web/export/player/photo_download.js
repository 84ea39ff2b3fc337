import { cellsOf } from "./cells.js";
import { PATIENCE } from "./download.js";
import { fetched } from "./stream.js";

const AS_STORED = { premultiplyAlpha: "premultiply", colorSpaceConversion: "none" };

/** Fetches a photo's picture, hidden layers and depth, which are of use only all together. */
export class PhotoDownload {
  files = null;
  #scene;
  #onChange;

  /** It starts as `late` where the poster is on show already. */
  constructor(scene, late, onChange) {
    [this.#scene, this.late, this.#onChange] = [scene, late, onChange];
  }

  async run(address, signal) {
    const read = async (name, decode) => {
      const blob = await (await fetched(address(name), { signal })).blob();
      return decode(blob).catch((cause) => {
        throw new Error(`${address(name)} cannot be read as this scene's photo`, { cause });
      });
    };
    const image = (name) => read(name, (blob) => createImageBitmap(blob, AS_STORED));
    const timer = setTimeout(() => {
      this.late = true;
      this.#onChange();
    }, PATIENCE);
    try {
      const [cells, front, back, middle] = await Promise.all([
        read("depth.bin", (blob) => cellsOf(blob, this.#scene.photo.cells)),
        ...["photo.webp", "back.webp", "middle.webp"].map(image),
      ]);
      [this.files, this.late] = [{ cells, front, back, middle }, false];
    } finally {
      clearTimeout(timer);
    }
    this.#onChange();
  }
}
