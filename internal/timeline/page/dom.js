// Text reaches the page through text nodes and attributes only, never as markup.

/** @typedef {Record<string, string | number | boolean>} Attributes */
/** @typedef {Node | string | false | null | undefined} Child */

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children @returns {E} */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} tag @param {Attributes} [attributes] @param {Child[]} children */
export const html = (tag, attributes = {}, ...children) => furnish(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} [attributes] @param {Child[]} children */
export const svg = (tag, attributes = {}, ...children) => furnish(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** An input or a select. @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} key Tells it from its siblings. @param {boolean} current @param {() => void} act @param {Child[]} children */
export function button(key, current, act, ...children) {
  const element = html('button', { type: 'button', 'data-key': key, 'aria-current': current }, ...children);
  element.addEventListener('click', act);
  return element;
}

/** Replaces an element's children, and keeps the focus on a button that is still there. @param {string} id @param {Child[]} children */
export function fill(id, children) {
  const parent = byId(id);
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute('data-key');
  parent.replaceChildren();
  furnish(parent, {}, children);
  if (key) [...parent.querySelectorAll('button')].find((b) => b.dataset.key === key)?.focus({ preventScroll: true });
}

/** Shows a notice, or with no text hides it. @param {string} id @param {string} text */
export function announce(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}
