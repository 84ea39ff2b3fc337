import { clamp } from "./tracks.js";

// Shares of the element: beside a title, and the gap below one that is stacked.
const TITLE_MARGIN = 0.07;
const STACK_GAP = 0.09;

const sizeOf = ([left, top, right, bottom]) => [right - left, bottom - top];

/** Where the film's middle has to be for a box of it to be centred on a place. */
function centred([left, top, right, bottom], scale, x, y) {
  return { x: x - ((left + right) / 2) * scale, y: y - ((top + bottom) / 2) * scale, scale };
}

/**
 * Places the film in an element of any shape, as the pixels of its middle and of its height. It
 * fills the element, as far as the subject and the titles stay in view.
 */
export function layOut({ size, subject, titleBox }, width, height) {
  const aspect = size[0] / size[1];
  const cover = Math.max(width / aspect, height);
  const fitting = (box, across, down) =>
    Math.min(cover, across / sizeOf(box)[0], down / sizeOf(box)[1]);
  const kept = subject.map((edge, side) => {
    if (!titleBox) return edge;
    const reach = (side % 2 ? 1 : aspect) / 2;
    const padded = clamp(titleBox[side] + (side < 2 ? -TITLE_MARGIN : TITLE_MARGIN), -reach, reach);
    return side < 2 ? Math.min(edge, padded) : Math.max(edge, padded);
  });
  const scale = fitting(kept, width, height);

  // In a tall element, words that stood beside the subject go above it.
  const middle = titleBox && (titleBox[0] + titleBox[2]) / 2;
  if (titleBox && width < height && aspect > 1 && (middle < subject[0] || middle > subject[2])) {
    const words = Math.min(
      fitting(titleBox, (1 - 3 * TITLE_MARGIN) * width, height / 4),
      2.5 * scale,
    );
    const light = fitting(subject, width, height / 2);
    const [above, below] = [sizeOf(titleBox)[1] * words, sizeOf(subject)[1] * light];
    const top = (height * (1 - STACK_GAP) - above - below) / 2;
    return {
      titles: centred(titleBox, words, width / 2, top + above / 2),
      light: centred(subject, light, width / 2, height - top - below / 2),
    };
  }
  const x = clamp(width / 2, -kept[0] * scale, width - kept[2] * scale);
  const y = clamp(height / 2, -kept[1] * scale, height - kept[3] * scale);
  return { light: { x, y, scale }, titles: { x, y, scale } };
}
