// The large picture, with its facts and its history. It knows whether an image has been seen.

import { $, make, shape } from "../dom.js";
import { ask } from "../server.js";
import { pictureAddress, zoom } from "./display.js";

const KEPT = 30, RETRY = 2000;
const loads = new Map();
let wanted, shown, failed;

/** Fetch an image ahead of its turn. */
export function load(id) {
  const src = pictureAddress({ id });
  if (!loads.has(src)) {
    const image = make("img", { src, alt: id });
    const loading = Promise.all([ask("facts", { id }), image.decode()]).then(([about]) => ({ ...about, image }));
    loading.catch(() => loads.delete(src));
    loads.set(src, loading);
    if (loads.size > KEPT) loads.delete(loads.keys().next().value);
  }
  return loads.get(src);
}

export const isShown = (id) => shown === id && wanted === id;
export const hasFailed = (id) => failed === id && wanted === id;

/** With no id, it is emptied. The picture and its name always change together. */
export async function show(id) {
  wanted = id;
  $("closeup").classList.toggle("loading", id !== shown);
  const loaded = id === undefined ? {} : await load(id).catch(() => ({}));
  if (wanted !== id) return;
  [shown, failed] = loaded.image ? [id] : [undefined, id];
  draw(id, loaded);
  if (failed !== undefined) setTimeout(() => hasFailed(id) && show(id), RETRY);
}

function draw(id, { image, facts = {}, overlay }) {
  $("closeup").classList.remove("loading");
  $("closeup").classList.toggle("empty", id === undefined);
  $("name").textContent = id ?? "";
  $("facts").replaceChildren(...Object.entries(facts).map(([key, value]) => make("div", {}, make("dt", {}, key), make("dd", {}, value))));
  if (!image) return $("stage").replaceChildren(id === undefined ? "" : make("p", {}, "This picture cannot be loaded."));
  const scale = Math.max(zoom(), overlay?.zoom ?? 1);
  image.style.transform = `scale(${scale}) matrix(${overlay?.matrix ?? [1, 0, 0, 1]}, 0, 0)`;
  const marks = overlay ? components(overlay, scale) : [];
  $("stage").replaceChildren(image, shape("svg", { viewBox: "-50 -50 100 100", "aria-hidden": true }, ...marks));
}

function components({ ellipses, bar, bar_text }, scale) {
  const outlines = ellipses.map(([x, y, rx, ry, turn]) =>
    shape("ellipse", { rx, ry, transform: `scale(${scale}) translate(${x} ${y}) rotate(${turn})` }));
  const ruler = [shape("rect", { x: -45, y: 45, width: bar * scale, height: 0.5 }), shape("text", { x: -45, y: 43 }, bar_text)];
  return [...outlines, shape("path", { class: "centre", d: "M-2 0h1.2M2 0h-1.2M0 -2v1.2M0 2v-1.2" }), ...ruler];
}

/** Who decided what on an image, latest first. */
export async function showHistory(task, id) {
  const acts = [task, id].includes(undefined) ? [] : await ask("history", { task, id }).catch(() => []);
  if (wanted === id) $("history").replaceChildren(...acts.map(historyLine));
}

function historyLine({ who, time, is_undo, value, was }) {
  const when = new Date(`${time}Z`).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const what = is_undo ? `undid ${was || "clearing it"}` : `${value || "cleared"}${was && `, was ${was}`}`;
  return make("li", {}, make("b", {}, what), make("small", {}, [who, when].filter(Boolean).join(", ")));
}
