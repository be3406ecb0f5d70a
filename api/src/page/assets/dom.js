// Builds elements. A string only ever becomes a text node, so no name can become markup.

/** @typedef {Node | string} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Content} children
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no ${kind.name} #${id}`);
  return element;
}

/**
 * Replaces an element's content unless it is the same, so that a refresh takes no focus or selection.
 * @param {string} id
 * @param {...Content} children
 */
export function show(id, ...children) {
  const element = find(id, HTMLElement);
  const next = element.cloneNode();
  /** @type {Element} */ (next).append(...children);
  if (!element.isEqualNode(next)) element.replaceChildren(...next.childNodes);
}

/**
 * @param {Content} content
 * @param {() => void} action
 */
export function button(content, action, className = "") {
  const element = make("button", className, content);
  element.type = "button";
  element.addEventListener("click", action);
  return element;
}

/** @param {string} text */
export const empty = (text) => make("p", "empty", text);

/**
 * @param {string} text
 * @param {string} tone
 */
export const badge = (text, tone) => make("span", `badge ${tone}`, text);

/**
 * The start of an id, with the whole as its tooltip.
 * @param {string} id
 */
export function shortId(id) {
  const code = make("code", "", id.slice(0, 8));
  code.title = id;
  return code;
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Record<string, (row: Row) => Content>} columns
 */
export function table(rows, columns) {
  const head = make("tr", "", ...Object.keys(columns).map((title) => make("th", "", title)));
  const body = rows.map((row) =>
    make("tr", "", ...Object.values(columns).map((cell) => make("td", "", cell(row)))),
  );
  return make("table", "rows", make("thead", "", head), make("tbody", "", ...body));
}
