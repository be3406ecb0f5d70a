import { button, find } from "./dom.js";

/** Steps through a list by its cursors. */
export class Pager {
  /** @type {string[]} */
  #trail = [];
  #next = "";
  #element;
  #back;
  #forward;

  /**
   * @param {string} id
   * @param {() => void} moved
   */
  constructor(id, moved) {
    const move = (/** @type {string[]} */ trail) => {
      this.#trail = trail;
      this.arrive(null);
      moved();
    };
    this.#back = button("Previous", () => move(this.#trail.slice(0, -1)));
    this.#forward = button("Next", () => move([...this.#trail, this.#next]));
    this.#element = find(id, HTMLElement);
    this.#element.append(this.#back, this.#forward);
    this.arrive(null);
  }

  get cursor() {
    return this.#trail.at(-1) ?? "";
  }

  /** @param {string | null} next The cursor that follows the page now shown. */
  arrive(next) {
    this.#next = next ?? "";
    this.#back.disabled = !this.cursor;
    this.#forward.disabled = !next;
    this.#element.hidden = !this.cursor && !next;
  }

  rewind() {
    this.#trail = [];
    this.arrive(null);
  }
}
