// Making and updating elements. Children are added as nodes or as text, never parsed as markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const drawnFrom = new WeakMap();

/** Replace the children only if `content` has changed, so that a click or a focus is not lost. */
export function redraw(element, content, children) {
  const key = JSON.stringify(content);
  if (drawnFrom.get(element) !== key) element.replaceChildren(...children(content));
  drawnFrom.set(element, key);
}

/** From pairs of a value and its text. The choice is kept, if it is still there. */
export function setOptions(select, pairs, chosen = select.value) {
  redraw(select, pairs, () => pairs.map(([value, text]) => new Option(text, value)));
  select.value = chosen;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
}

/** A double click is one decision, not two. */
export const once = (work) => (event) => event.detail < 2 && work(event);

export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

let fading;

/** A fault stays until the next act. Other news fades. */
export function say(text, isFault = false) {
  clearTimeout(fading);
  Object.assign($("message"), { textContent: text, className: isFault ? "fault" : "" });
  if (text && !isFault) fading = setTimeout(say, 5000, "");
}
