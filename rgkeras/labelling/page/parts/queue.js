// One image at a time, from those that the server has dealt to this tab.

import { ask } from "../server.js";
import { decide, SKIPPED } from "../state.js";
import * as closeUp from "./closeup.js";
import { Deck } from "./deck.js";

const RUNNING_LOW = 6, AHEAD = 4, RETRY = 2000;

export class Queue extends Deck {
  /** How many the other tabs hold. Undefined until a deal has found nothing for this one. */
  elsewhere;
  skips = true;
  #dealing;
  #isStale = false;
  #saving;

  constructor(task, isAudit, ondraw) {
    super(task);
    Object.assign(this, { isAudit, ondraw });
  }

  get current() {
    return this.cards[0];
  }

  canDecide(choice, { id }) {
    return choice && (closeUp.isShown(id) || (closeUp.hasFailed(id) && choice.value === SKIPPED));
  }

  async save(choice, card) {
    this.#saving = card;
    await decide(this.task, choice, { [card.id]: null }, card.picked).finally(() => (this.#saving = undefined));
    this.cards = this.cards.filter((each) => each !== card);
    this.draw();
    if (this.cards.length < RUNNING_LOW) this.refresh();
  }

  returnTo(card) {
    if (card.value !== null) return;
    this.cards = [card, ...this.cards.filter(({ id }) => id !== card.id)];
    this.draw();
  }

  /** It goes on behind the keys, one deal at a time. */
  refresh() {
    this.#isStale = true;
    this.#dealing ??= this.#deal()
      .catch(() => setTimeout(() => this.isOpen && this.refresh(), RETRY))
      .finally(() => (this.#dealing = undefined));
  }

  async #deal() {
    while (this.#isStale) {
      this.#isStale = false;
      const ids = this.cards.map(({ id }) => id);
      const { lost, fresh, elsewhere } = await ask("deal", { task: this.task, audit: this.isAudit }, { ids });
      this.elsewhere = fresh.length ? undefined : elsewhere;
      this.adopt(() => {
        const kept = this.cards.filter((card) => card === this.#saving || !lost.includes(card.id));
        this.cards = [...kept, ...fresh.filter((card) => !kept.some(({ id }) => id === card.id))];
      });
    }
    // What another tab holds is free again once that closes.
    if (this.elsewhere && !this.current) setTimeout(() => this.isOpen && this.refresh(), RETRY);
  }

  draw() {
    if (!this.isOpen) return;
    closeUp.show(this.current?.id);
    for (const { id } of this.cards.slice(1, AHEAD)) closeUp.load(id);
    this.ondraw();
  }
}
