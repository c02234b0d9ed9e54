// Switches between the views, and gives them the keys that no control wants.
//
// A view has `open`, `close` and `draw`; `refresh`, for when the server knows more; and perhaps
// `keys`, and a `deck` of images to decide.

import { $, say } from "./dom.js";
import { drawChoices, offered } from "./parts/choices.js";
import { offerDisplay } from "./parts/display.js";
import { ask, person } from "./server.js";
import { catchUp, inTurn, keepInStep, news, state, undo } from "./state.js";
import * as explore from "./views/explore.js";
import * as find from "./views/find.js";
import * as finish from "./views/finish.js";
import * as label from "./views/label.js";
import * as review from "./views/review.js";

const views = new Map(Object.entries({ find, label, review, explore, finish }));
const FIELDS = "input, select, textarea, dialog *", BUTTONS = "button, a, summary";
let view;

async function show() {
  const name = views.has(location.hash.slice(1)) ? location.hash.slice(1) : "find";
  view?.close();
  view = undefined;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    $(`${link.hash.slice(1)}-view`).hidden = !link.ariaCurrent;
  }
  document.querySelector("main").className = name === "label" ? "label one-by-one" : name;
  $("closeup").hidden = name === "finish";
  $("history").replaceChildren();
  await views.get(name).open();
  view = views.get(name);
}

function draw() {
  Object.assign($("undo"), { disabled: !state.undo, title: state.undo ? `Undo “${state.undo.what}”` : "Nothing to undo" });
  view?.draw();
  if (view?.deck) drawChoices(view.deck, (choice) => view?.deck?.decide(choice));
}

const takeBack = () => inTurn(async () => {
  const card = await undo();
  if (card && card.task === view?.deck?.task) view.deck.returnTo(card);
  refresh();
});

/** A fault here is the connection's, of which the page says enough already. */
function refresh() {
  if (view) Promise.try(view.refresh).catch(() => {});
  else if (state.tasks.length) inTurn(() => view ?? show());
}

function actionFor(event) {
  const key = (event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase(), deck = view?.deck;
  if (event.defaultPrevented || event.altKey || $("edit").open) return;
  if (event.target.matches(FIELDS)) return key === "escape" && (() => event.target.blur());
  if (event.target.matches(BUTTONS) && ["enter", " "].includes(key)) return;
  const choice = deck && offered(deck).find((each) => each.key === key);
  if (choice) return () => deck.decide(choice);
  return { z: takeBack, "ctrl+z": takeBack, ...deck?.keys, ...view?.keys }[key];
}

addEventListener("keydown", (event) => {
  const action = event.key && actionFor(event);
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not decide images that nobody has looked at.
  if (!event.repeat || event.key.startsWith("Arrow")) action(event);
});
// After a click, Enter and Space are the page's again.
addEventListener("click", (event) => event.detail && event.target.closest(BUTTONS)?.blur());
addEventListener("hashchange", () => {
  document.querySelector("main").focus({ preventScroll: true });
  inTurn(show);
});
$("undo").onclick = (event) => event.detail < 2 && takeBack();
$("message").onclick = () => say("");

inTurn(async () => {
  const { title, user, are_points, display, maps } = await ask("about");
  $("title").textContent = $("title").title = title;
  document.body.classList.toggle("points", are_points);
  $("who").value = person.who = localStorage.who ?? user;
  $("who").onchange = () => (localStorage.who = person.who = $("who").value);
  offerDisplay(display, () => inTurn(() => view?.deck?.draw()));
  explore.offerMaps(maps);
  await catchUp();
  news.addEventListener("state", draw);
  news.addEventListener("elsewhere", refresh);
  keepInStep();
  await show();
});
