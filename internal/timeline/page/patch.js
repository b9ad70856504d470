// Lists that change under the reader. What stays the same is not touched, so a selection, the focus and a click survive.

import { byId, html } from './dom.js';
/** @import {Child} from './dom.js' */

const mostListed = 200;

/** @param {Node} node */
const identityOf = (node) => `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key : ''}`;

/** @param {Node} old @param {Node} fresh Of the same identity. */
function patchNode(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  patchChildren(old, [...fresh.childNodes]);
}

/** @param {Element} parent @param {Node[]} children */
function patchChildren(parent, children) {
  const wanted = new Set(children.map(identityOf));
  for (const old of Array.from(parent.childNodes)) if (!wanted.has(identityOf(old))) old.remove();
  for (const [i, fresh] of children.entries()) {
    const old = parent.childNodes.item(i);
    if (old && identityOf(old) === identityOf(fresh)) patchNode(old, fresh);
    else parent.insertBefore(fresh, old);
  }
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/** Makes an element's children like these, which must have no listeners. @param {string} id @param {Child[]} children */
export const patch = (id, children) => patchChildren(byId(id), [...html('div', {}, ...children).childNodes]);

/** A button for onChoice. @param {string} key @param {boolean} current @param {Child[]} children */
export const choice = (key, current, ...children) => html('button', { type: 'button', 'data-key': key, 'data-choice': key, 'aria-current': current }, ...children);

/** Hears clicks on the choices within an element, but for one that ends a selection. @param {string} id @param {(key: string) => void} act */
export function onChoice(id, act) {
  byId(id).addEventListener('click', ({ target }) => {
    const chosen = target instanceof Element && target.closest('[data-choice]');
    if (chosen && (chosen.matches('button') || getSelection()?.type !== 'Range')) act(chosen.getAttribute('data-choice') ?? '');
  });
}

/** The rows of the first items, and a note if there are more. @template T @param {T[]} items @param {(item: T) => HTMLElement} row */
export function firstRows(items, row) {
  const note = items.length > mostListed && html('p', { class: 'quiet' }, `These are the first ${mostListed} of ${items.length}.`);
  return { rows: items.slice(0, mostListed).map(row), note };
}

/** @param {Record<string, string>} attributes @param {Child[]} cells */
export const listingRow = (attributes, cells) => html('tr', attributes, ...cells.map((cell) => html('td', {}, cell)));

/** @template T @param {string[]} heads @param {T[]} items @param {(item: T) => HTMLElement} row */
export function listing(heads, items, row) {
  const { rows, note } = firstRows(items, row);
  const head = html('thead', {}, html('tr', {}, ...heads.map((name) => html('th', {}, name))));
  return html('div', { 'data-key': heads[0] }, html('table', { class: 'listing' }, head, html('tbody', {}, ...rows)), note);
}
