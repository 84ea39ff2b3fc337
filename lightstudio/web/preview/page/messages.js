import { byId, make, setText } from "./dom.js";

const MOST = 50;

function list(container, entries) {
  const key = JSON.stringify(entries);
  if (container.dataset.listed === key) return;
  container.dataset.listed = key;
  const articles = entries.slice(0, MOST).map(({ line, message, excerpt }) => {
    const quoted = excerpt ? make("pre", "", excerpt) : "";
    return make(
      "article",
      "",
      make("b", "", line ? `Line ${line}` : "•"),
      make("p", "", message),
      quoted,
    );
  });
  container.replaceChildren(...articles);
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function showMistakes(mistakes) {
  byId("mistakes").hidden = !mistakes.length;
  list(byId("mistakes"), mistakes);
}

export function showNotes(notes) {
  const [summary, body] = byId("notes").children;
  byId("notes").hidden = !notes.length;
  setText(summary, counted(notes.length, "note"));
  list(body, notes);
}

export function showStatus(state, text) {
  byId("status").dataset.state = state;
  setText(byId("status"), text);
}
