// Accuracy against the number of labels, and what it says of labelling more.

import { number, percent, shape } from "../dom.js";

const WIDTH = 360, HEIGHT = 170, LEFT = 42, BOTTOM = 140, TOP = 10, RIGHT = 340;

export function verdict(curve) {
  if (!curve) return "With a dozen labels in two classes, a curve here says whether more would help.";
  const { points, gain, trend, is_fair, scored } = curve;
  const basis = is_fair ? `the ${number(scored)} random picks` : `all ${number(scored)} labels, which are not a fair sample`;
  const finding = {
    rising: `More labels should help: the second half of them added ${(100 * gain).toFixed(1)} points.`,
    level: `More labels are unlikely to help much: the curve has levelled off, at ${percent(points.at(-1)[1])}.`,
    unclear: "It is too early to tell whether more labels would help.",
  }[trend];
  return `${finding} This is a quick model, scored on ${basis}.`;
}

export function plot({ points }) {
  const most = points.at(-1)[0], lowest = Math.min(Math.floor(5 * Math.min(...points.map(([, share]) => share))) / 5, 0.8);
  const x = (count) => LEFT + ((RIGHT - LEFT) * count) / most, y = (share) => BOTTOM - ((BOTTOM - TOP) * (share - lowest)) / (1 - lowest);
  const levels = [lowest, (1 + lowest) / 2, 1].flatMap((share) => [
    shape("path", { class: "rule", d: `M${LEFT} ${y(share)}H${RIGHT}` }),
    shape("text", { x: LEFT - 6, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
  ]);
  const dots = points.flatMap(([count, share]) => [
    shape("circle", { cx: x(count), cy: y(share), r: 3.5 }, shape("title", {}, `${percent(share)} with ${count} labels`)),
    shape("text", { x: x(count), y: BOTTOM + 15, "text-anchor": "middle" }, number(count)),
  ]);
  const line = shape("polyline", { points: points.map(([count, share]) => [x(count), y(share)]).join(" ") });
  const axis = shape("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 1, "text-anchor": "middle" }, "labels");
  const frame = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Accuracy against the number of labels" };
  return shape("svg", frame, ...levels, line, ...dots, axis);
}
