// Finish: the tables, a trained model and its predictions, and an audit of it.

import { $, counted, make, number, percent, redraw, say } from "../dom.js";
import { plot, verdict } from "../parts/curve.js";
import { Queue } from "../parts/queue.js";
import { chosenTask } from "../parts/tasks.js";
import { address, ask } from "../server.js";
import { inTurn, LABELLING } from "../state.js";

const POLL = 700;
const FILES = {
  "report.html": "Open the report",
  "predictions.csv": "Predictions (CSV)",
  "map.tif": "Map (GeoTIFF)",
  "map.qml": "Its QGIS style",
  "regions.reg": "DS9 regions",
  "audit.html": "Open the audit’s report",
};
/** The audit's images, while they are being labelled. */
export let deck;
let task, status, polling, isOpen = false;

export async function open() {
  close();
  [task, isOpen] = [chosenTask($("finish-task")), true];
  const tables = task === LABELLING ? { labels: "The labels" } : { approved: "The approved images", labels: "Approved and declined" };
  const links = Object.entries({ ...tables, log: "The whole log" }).map(([name, text]) => link(text, address("table", { task, name })));
  $("tables").replaceChildren(...links);
  await Promise.all([update(), drawCurve()]);
}

export function close() {
  clearTimeout(polling);
  if (deck) deck.isOpen = false;
  [deck, isOpen] = [undefined, false];
}

export function refresh() {
  if (task !== chosenTask($("finish-task"))) return inTurn(open);
  return deck ? deck.refresh() : Promise.all([update(), drawCurve()]);
}

async function drawCurve() {
  const curve = await ask("curve", { task });
  $("verdict").textContent = verdict(curve);
  $("curve").replaceChildren(curve ? plot(curve) : "");
}

/** It asks again soon while a command runs, and now and then in case another tab starts one. */
async function update() {
  const asked = task;
  try {
    const answer = await ask("finish", { task }, {});
    if (asked === task) status = answer;
    draw();
  } finally {
    clearTimeout(polling);
    if (isOpen && !deck) polling = setTimeout(() => update().catch(() => {}), status?.job?.outcome === "running" ? POLL : 4 * POLL);
  }
}

function link(text, href, isPage = false) {
  return make("a", { className: "button", href, ...(isPage ? { target: "_blank" } : { download: "" }) }, text);
}

export function draw() {
  if (!isOpen) return;
  $("closeup").hidden = !deck;
  $("steps").hidden = !!deck;
  $("auditing").hidden = !deck;
  document.querySelector("main").classList.toggle("one-by-one", !!deck);
  if (!status) return;
  const { model, train, audit } = status;
  drawStage("train", train, model ? "Train again" : "Train", trained(model));
  drawStage("audit", audit ?? { commands: [], obstacle: "Train a model first." }, audit?.drawn ? "Score the audit" : "Draw an audit", audited(audit));
  $("train-start").classList.toggle("primary", !model?.is_current && status.job?.outcome !== "running");
  $("audit-label").hidden = !audit?.left;
  $("audit-label").textContent = `Label its ${counted(audit?.left ?? 0, "image")}`;
  redraw($("shares"), Object.entries(audit?.class_fractions ?? {}), (shares) => shares.map(shareRow));
  for (const stage of ["train", "audit"]) {
    const names = Object.keys(FILES).filter((name) => model?.files.includes(name) && name.startsWith("audit") === (stage === "audit"));
    redraw($(`${stage}-files`), [task, names], () => names.map((name) => link(FILES[name], address("file", { task, name }), name.endsWith(".html"))));
  }
}

function drawStage(stage, { commands, obstacle }, action, summary) {
  const part = (name) => $(`${stage}-${name}`), job = status.job?.stage === stage ? status.job : undefined;
  const isRunning = job?.outcome === "running";
  part("summary").textContent = [summary, obstacle].join(" ");
  Object.assign(part("start"), { textContent: isRunning ? "Stop" : action, disabled: !isRunning && !commands.length });
  part("start").onclick = (event) => event.detail < 2 && inTurn(() => ask(isRunning ? "stop" : "start", { task, stage }, {}).then(update));
  redraw(part("job"), job && job.outcome !== "done" ? job : null, (shown) => (shown ? progress(shown) : []));
  part("commands").parentElement.hidden = !commands.length;
  redraw(part("commands"), commands, () => commands.map(commandLine));
}

/** A line may break between words, rather than at their hyphens. */
const commandLine = (command) => make("div", {}, ...command.split(/( )/).map((word) => (word.trim() ? make("span", {}, word) : word)));

function progress({ outcome, step, share, lines }) {
  if (outcome === "stopped") return [make("p", {}, "It was stopped.")];
  if (outcome === "failed") return [make("p", { className: "failed" }, `${step} failed:`), make("pre", {}, lines.join("\n"))];
  return [make("label", {}, make("progress", share === null ? {} : { value: share }), `Running ${step}`), make("small", {}, lines.at(-1) ?? "")];
}

function trained(model) {
  if (!model) return "Train a classifier on these decisions, and classify the whole archive with it.";
  const accuracy = model.accuracy ? `, with a cross-validated accuracy of ${model.accuracy.map(percent).join(" to ")} on those` : "";
  const since = model.is_current ? "" : " The labels have changed since.";
  return `Trained on ${counted(model.labels, "label")}${accuracy}. It is in ${model.folder}.${since}`;
}

const range = ({ estimate, low, high }) => `${percent(estimate)} (${percent(low)} to ${percent(high)})`;

function audited(audit) {
  if (audit?.audited) return `By ${counted(audit.audited, "answer")}, the model’s accuracy is ${range(audit.accuracy)}. These are the classes’ shares, with 90% intervals.`;
  if (audit?.drawn) return `${number(audit.drawn - audit.left)} of its ${counted(audit.drawn, "image")} are done.`;
  return "Label a random sample, to learn the model’s real accuracy and each class’s share of the archive.";
}

function shareRow([name, share]) {
  const bar = make("td", { className: "interval" }, make("span"));
  for (const [key, value] of Object.entries(share)) bar.style.setProperty(`--${key}`, `${100 * value}%`);
  const area = status.audit.hectares?.[name], ha = (key) => number(Math.round(area[key]));
  const areas = area ? [make("td", { title: `${ha("low")} to ${ha("high")} ha` }, `${ha("estimate")} ha`)] : [];
  return make("tr", {}, make("th", {}, name), bar, make("td", {}, range(share)), ...areas);
}

/** The model's answers are not shown, as they would sway the audit's. */
function drawAudit() {
  $("prompt").textContent = deck.current ? `Audit: ${task === LABELLING ? "which class is this" : "is this one of those sought"}?` : "Fetching the audit’s images…";
  if (deck.current || deck.elsewhere === undefined) return;
  close();
  inTurn(async () => {
    await open();
    if (status.audit.left) say(`Other tabs hold the audit’s last ${counted(status.audit.left, "image")}.`);
    else if (status.audit.commands.length && status.job?.outcome !== "running") await ask("start", { task, stage: "audit" }, {}).then(update);
  });
}

$("finish-task").onchange = $("audit-pause").onclick = () => inTurn(open);
$("audit-label").onclick = () => inTurn(() => {
  deck = new Queue(task, true, drawAudit);
  deck.draw();
  deck.refresh();
});
