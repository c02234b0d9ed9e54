// How pictures are shown: bands, or zoom, stretch and colour map. The browser remembers it.

import { $, make, setOptions } from "../dom.js";
import { address } from "../server.js";

const chosen = (name) => [...$("display").children].filter((each) => each.name === name).map((each) => each.value);

export const zoom = () => parseInt(chosen("zoom")[0] ?? 1);

export const pictureAddress = (which) =>
  address("picture", { ...which, stretch: chosen("stretch"), colour_map: chosen("colour_map"), band: chosen("band") });

export function offerDisplay({ bands, shown, ...others }, onchange) {
  const menus = bands
    ? ["red", "green", "blue"].map((colour, at) => ["band", `Band shown as ${colour}`, [...bands.entries()], shown[at]])
    : Object.entries(others).map(([name, values]) => [name, name.replace("_", " "), values.map((each) => [each, each])]);
  const key = `display ${bands ?? "radio"}`, kept = JSON.parse(localStorage[key] ?? "[]");
  for (const [at, [name, title, options, usual]] of menus.entries()) {
    setOptions($("display").appendChild(make("select", { name, title, ariaLabel: title })), options, kept[at] ?? usual);
  }
  const apply = () => document.body.style.setProperty("--zoom", zoom());
  apply();
  $("display").onchange = () => {
    localStorage[key] = JSON.stringify([...$("display").children].map((each) => each.value));
    apply();
    onchange();
  };
}
