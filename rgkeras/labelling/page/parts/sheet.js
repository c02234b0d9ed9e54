// A paged grid of images, of which one has the focus and any number may be selected.

import { counted, make, number, once } from "../dom.js";
import { ask } from "../server.js";
import { decide, inTurn, LABELLING, taskOf } from "../state.js";
import { colourOf } from "./choices.js";
import * as closeUp from "./closeup.js";
import { Deck } from "./deck.js";
import { pictureAddress } from "./display.js";

const PAGE = 48, MOST_AT_ONCE = 10_000;

export class Sheet extends Deck {
  total = 0;
  #start = 0;
  #focus = 0;
  /** By id, the value that each had when it was selected. */
  #selected = new Map();
  #figures = new Map();
  #asked = 0;
  #isTouched = false;

  /**
   * `list(start, count)` gives `{total, cards}`. `picked` is how a new decision came about, and
   * `ifEmpty` is said in place of no cards. `areGone` means that there are no pictures.
   */
  constructor(element, task, list, { picked = "searched", ifEmpty, areGone = false, ondecide }) {
    super(task);
    Object.assign(this, { list, picked, ifEmpty, areGone, ondecide });
    const button = (text, title, work) => make("button", { title, ariaLabel: title, onclick: work }, text);
    this.parts = {
      status: make("span", { className: "status", role: "status" }),
      all: make("button", { onclick: () => (this.#selected.size ? this.#unselect() : this.#selectAll()) }),
      clear: make("button", { title: "Take the decision away (Delete)", onclick: once(() => this.decide(null)) }, "Clear"),
      back: button("‹", "Previous page", () => this.#turn(-1)),
      next: button("›", "Next page", () => this.#turn(1)),
    };
    this.grid = make("div", { className: "grid", role: "listbox", ariaMultiSelectable: true, ariaLabel: "Images", tabIndex: 0 });
    element.replaceChildren(make("div", { className: "bar pager" }, ...Object.values(this.parts)), this.grid);
  }

  keys = {
    arrowleft: (event) => this.#move(-1, event),
    arrowright: (event) => this.#move(1, event),
    arrowup: (event) => this.#move(-this.#across, event),
    arrowdown: (event) => this.#move(this.#across, event),
    pageup: () => this.#turn(-1),
    pagedown: () => this.#turn(1),
    " ": () => this.current && this.#toggle(this.current),
    "ctrl+a": () => this.#selectAll(),
    escape: () => this.#unselect(),
    delete: () => this.decide(null),
    backspace: () => this.decide(null),
  };

  get current() {
    return this.cards[this.#focus];
  }

  get #across() {
    return getComputedStyle(this.grid).gridTemplateColumns.split(" ").length;
  }

  async open(start = 0) {
    this.#asked++;
    Object.assign(this, await this.list(start, PAGE));
    [this.#start, this.#focus, this.#isTouched] = [start, 0, false];
    this.draw();
  }

  /** Once a person is at work on a page, its cards keep their places, and only values change. */
  async refresh() {
    const asked = ++this.#asked, ids = this.cards.map(({ id }) => id);
    const isListed = !this.#isTouched && !this.#selected.size;
    const { total, cards } = await (isListed ? this.list(this.#start, PAGE) : ask("cards", { task: this.task }, { ids }));
    if (asked !== this.#asked) return;
    this.adopt(() => {
      const place = cards.findIndex(({ id }) => id === this.current?.id);
      if (isListed) Object.assign(this, { total, cards });
      else for (const [at, { value }] of cards.entries()) this.cards[at].value = value;
      this.#focus = Math.max(place, 0);
    });
  }

  canDecide(choice, { id }) {
    const image = this.#figures.get(id).querySelector("img");
    if (this.areGone) return !choice;
    return this.#selected.size > 0 || (image.complete && (image.naturalWidth > 0 || !choice));
  }

  async save(choice, card) {
    const isOne = !this.#selected.size, seen = isOne ? new Map([[card.id, card.value]]) : this.#selected;
    this.task = (await this.ondecide?.()) ?? this.task;
    this.#touch();
    try {
      await decide(this.task, choice, Object.fromEntries(seen), isOne ? this.picked : "region");
    } catch (fault) {
      if (fault.status === 409) this.#unselect();
      throw fault;
    }
    this.#touch();
    for (const each of this.cards.filter(({ id }) => seen.has(id))) Object.assign(each, { value: choice?.value ?? null, rather: null });
    // Past the last card there is no focus, so a further key changes nothing.
    if (isOne && card === this.current) this.#focus++;
    this.#unselect();
    this.#reveal();
  }

  returnTo({ id, value }) {
    this.#touch();
    if (!this.cards.some((card) => card.id === id)) this.cards.unshift({ id });
    this.#focus = this.cards.findIndex((card) => card.id === id);
    this.current.value = value;
    this.draw();
    this.#reveal();
  }

  #touch() {
    this.#isTouched = true;
    this.#asked++;
  }

  #turn(pages) {
    inTurn(async () => {
      if (this.parts[pages > 0 ? "next" : "back"].disabled) return;
      // Cards that have left the list let later ones slide forward, and none must be missed.
      const left = pages > 0 && this.#isTouched ? Math.max(this.total - (await this.list(0, 1)).total, 0) : 0;
      await this.open(Math.max(this.#start + pages * PAGE - left, 0));
      this.#reveal();
    });
  }

  #move(steps, { shiftKey }) {
    const to = Math.max(0, Math.min(this.#focus + steps, this.cards.length - 1));
    this.#focusOn(to, shiftKey);
    this.#reveal();
  }

  #focusOn(to, isRange) {
    const range = this.cards.slice(Math.min(to, this.#focus), Math.max(to, this.#focus) + 1);
    for (const { id, value } of isRange ? range : []) this.#selected.set(id, value);
    this.#focus = to;
    this.draw();
  }

  #reveal() {
    this.#figures.get(this.current?.id)?.scrollIntoView({ block: "nearest" });
  }

  #toggle({ id, value }) {
    if (!this.#selected.delete(id)) this.#selected.set(id, value);
    this.draw();
  }

  #selectAll() {
    inTurn(async () => {
      const { cards } = this.total > PAGE ? await this.list(0, MOST_AT_ONCE) : this;
      this.#selected = new Map(cards.map(({ id, value }) => [id, value]));
      this.#focusOn(Math.min(this.#focus, Math.max(this.cards.length - 1, 0)));
    });
  }

  #unselect() {
    this.#selected = new Map();
    this.draw();
  }

  #figure(id) {
    const place = () => this.cards.findIndex((card) => card.id === id);
    const onclick = (event) => {
      const at = place();
      if (event.target.matches(".tick") || event.ctrlKey || event.metaKey) this.#toggle(this.cards[at]);
      this.#focusOn(at, event.shiftKey);
    };
    const picture = make("div", { className: "picture" }, make("img", { alt: id, draggable: false }), make("span", { className: "tick", title: "Select" }));
    return make("figure", { role: "option", title: id, onclick }, picture, make("figcaption"));
  }

  draw() {
    if (!this.isOpen) return;
    this.#figures = new Map(this.cards.map(({ id }) => [id, this.#figures.get(id) ?? this.#figure(id)]));
    const figures = [...this.#figures.values()], { children } = this.grid;
    if (figures.length !== children.length || figures.some((each, at) => each !== children[at])) this.grid.replaceChildren(...figures);
    for (const [at, card] of this.cards.entries()) this.#drawCard(figures[at], card);
    this.#drawPager();
    const id = this.areGone ? undefined : this.current?.id;
    closeUp.show(id);
    closeUp.showHistory(this.task, id);
  }

  #drawCard(figure, card) {
    const nameOf = (value) => taskOf(this.task)?.choices.find((each) => each.value === value)?.name ?? "";
    const [image, caption] = figure.querySelectorAll("img, figcaption"), src = pictureAddress({ id: card.id });
    if (!this.areGone && image.getAttribute("src") !== src) image.src = src;
    const [name, rather] = [card.value, card.rather].map(nameOf);
    caption.textContent = name && rather && rather !== name ? `${name}, or ${rather}?` : name;
    figure.style.setProperty("--colour", name ? colourOf(this.task, card.value) : "transparent");
    figure.ariaSelected = this.#selected.has(card.id);
    figure.classList.toggle("focused", card === this.current);
    figure.classList.toggle("declined", this.task !== LABELLING && card.value === 0);
  }

  #drawPager() {
    const { status, all, clear, back, next } = this.parts, chosen = this.#selected.size;
    const isPaged = this.total > PAGE || this.#start > 0, end = this.#start + this.cards.length;
    const listed = isPaged ? `${number(this.#start + 1)}–${number(end)} of ${number(this.total)}` : counted(this.cards.length, "image");
    status.textContent = chosen ? `${number(chosen)} selected` : this.cards.length ? listed : this.ifEmpty;
    all.textContent = chosen ? "Select none" : this.total > MOST_AT_ONCE ? `Select ${number(MOST_AT_ONCE)}` : "Select all";
    all.hidden = clear.hidden = !this.cards.length;
    clear.disabled = !chosen && (this.current?.value ?? null) === null;
    back.hidden = next.hidden = !isPaged;
    back.disabled = this.#start === 0;
    next.disabled = end >= this.total;
  }
}
