// Explore: the whole archive on a map, beside the images in view or in a region of it.

import { $, number, say, setOptions } from "../dom.js";
import { Chart } from "../parts/chart.js";
import { colourOf } from "../parts/choices.js";
import { Sheet } from "../parts/sheet.js";
import { chosenTask } from "../parts/tasks.js";
import { ask } from "../server.js";
import { inTurn, state } from "../state.js";

const ODDEST = "Oddest images", SETTLING = 150;
export let deck;
let frames, fitted, settling, asked = 0, plottedAt;

const chart = new Chart($("chart"), {
  colourOf: (value) => colourOf(deck.task, value),
  isSelecting: () => $("drag").value === "select",
  onchange() {
    clearTimeout(settling);
    settling = setTimeout(() => deck.isOpen && inTurn(open), SETTLING);
  },
});

export function offerMaps(maps) {
  frames = maps;
  setOptions($("map"), [...Object.keys(maps).map((name) => [name, `${name} map`]), [ODDEST, ODDEST]]);
}

export async function open() {
  const task = chosenTask($("explore-task")), map = $("map").value, isMap = map !== ODDEST;
  $("explore-view").classList.toggle("mapless", !isMap);
  if (isMap && fitted !== map) {
    chart.fit(frames[(fitted = map)]);
    chart.points = { x: [], y: [], values: [] };
  }
  const query = isMap ? { task, map, box: chart.selection ?? chart.box } : { task };
  const list = (start, count) => ask(isMap ? "region" : "oddest", { ...query, start, count });
  close();
  deck = new Sheet($("explored"), task, list, { ifEmpty: "There is no image here." });
  await Promise.all([plot(), deck.open()]);
}

async function plot() {
  const map = $("map").value, mine = ++asked, colour = $("colour").value;
  plottedAt = state.revision;
  if (map === ODDEST) return;
  const points = await ask("points", { task: deck.task, map, box: chart.box, colour });
  if (mine !== asked) return;
  chart.points = points;
  chart.draw();
  const { length } = points.x, [across, up] = frames[map].axes;
  const sentences = [
    length < points.total ? `${number(length)} of the ${number(points.total)} in view are drawn.` : `${number(length)} in view.`,
    across ? `${across} across, ${up} up.` : "Like images lie together.",
    colour === "prediction" && !points.values.some((value) => value >= 0) ? "Predictions need labels of two classes." : "",
  ];
  $("chart-status").textContent = sentences.join(" ");
}

export const close = () => deck && (deck.isOpen = false);
export const refresh = () => (deck.task === chosenTask($("explore-task")) ? deck.refresh() : inTurn(open));

export function draw() {
  if (plottedAt !== state.revision) plot().catch((fault) => say(fault.message, true));
}

$("explore-task").onchange = $("map").onchange = () => inTurn(open);
$("colour").onchange = () => inTurn(plot);
$("zoom-in").onclick = () => chart.zoom(2);
$("zoom-out").onclick = () => chart.zoom(1 / 2);
$("zoom-all").onclick = () => {
  chart.fit();
  chart.zoom(1);
};
