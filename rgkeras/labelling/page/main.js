// Switches between the views, each of which has `open`, `draw` and an `action` for a key.

import { $, inTurn, make, Task } from "./common.js";
import * as find from "./find.js";
import * as finish from "./finish.js";
import * as label from "./label.js";

const views = { find, label, finish };
const current = () => (Object.hasOwn(views, location.hash.slice(1)) ? location.hash.slice(1) : "find");

async function show() {
  for (const link of document.querySelectorAll("nav a")) {
    const name = link.hash.slice(1);
    link.ariaCurrent = name === current() ? "page" : null;
    $(`${name}-view`).hidden = name !== current();
  }
  document.querySelector("main").classList.toggle("labelling", current() === "label");
  await views[current()].open();
}

function displayChoices({ bands, shown, ...others }) {
  const select = (name, title, options) => make("select", { name, title, onchange: inTurn(() => views[current()].draw()) }, ...options);
  if (!bands) {
    return Object.entries(others).map(([name, values]) => select(name, name.replace("_", " "), values.map((each) => new Option(each))));
  }
  return ["red", "green", "blue"].map((colour, at) =>
    select("band", `Band shown as ${colour}`, bands.map((band, n) => new Option(band, n, false, n === shown[at]))));
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=file]), select");
  const isPressing = event.key === "Enter" && event.target.matches(":is(button, a):focus-visible");
  const action = views[current()].action(event.key.toLowerCase());
  if (!action || isTyping || isPressing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // A key that is held down must not decide images that nobody has seen.
  if (!event.repeat || event.key.startsWith("Arrow")) inTurn(action)();
});
// After a click or a choice, the keys are the page's again.
addEventListener("click", (event) => event.detail && event.target.closest("button, a")?.blur());
addEventListener("change", (event) => event.target.matches("select, [type=file]") && event.target.blur());
addEventListener("hashchange", inTurn(show));
addEventListener("stale", () => views[current()].open());

inTurn(async () => {
  const { title, images, counted, display } = await Task.open(0);
  $("title").textContent = `${images.toLocaleString("en")} ${counted} of ${title}`;
  $("display").replaceChildren(...displayChoices(display));
  await show();
})();
