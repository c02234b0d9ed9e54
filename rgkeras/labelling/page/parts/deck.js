// What a queue and a sheet share: the rule that a key decides only what a person has seen.

import { inTurn, isBusy } from "../state.js";

// If an image arrives unasked, a key that comes sooner than this was meant for the one before.
const REACTION = 700;

/** Subclasses give `current`, `canDecide`, `save`, `draw`, `refresh` and `returnTo`. */
export class Deck {
  cards = [];
  keys = {};
  isOpen = true;
  #readyAt = 0;

  constructor(task) {
    this.task = task;
  }

  /** A key is never kept for later: by then, another image would be in its place. */
  decide(choice, card = this.current) {
    if (card && !isBusy() && performance.now() >= this.#readyAt && this.canDecide(choice, card)) {
      inTurn(() => this.save(choice, card));
    }
  }

  /** Take cards that the server has changed. */
  adopt(change) {
    const before = this.current?.id;
    change();
    if (before !== undefined && before !== this.current?.id) this.#readyAt = performance.now() + REACTION;
    this.draw();
  }
}
