// Copies of the live page: the one that Save makes, and the browser's own. Both open as a saved timeline.

import { byId, html } from './dom.js';

const mayConnect = "connect-src 'self'";

/** @param {ParentNode} page */
const policyOf = (page) => /** @type {HTMLMetaElement | null} */ (page.querySelector('meta[http-equiv]'));

/** A browser's copy has the live page's policy, but the name of a file. */
export const isLive = () => Boolean(policyOf(document)?.content.includes(mayConnect)) && location.pathname.endsWith('/');

/** Hides what a browser's copy has kept of the live page. */
export function hideLiveParts() {
  for (const part of document.querySelectorAll('[data-live]')) part.toggleAttribute('hidden', true);
  byId('timeline-view').hidden = false;
}

export class Copier {
  /** The page before anything was drawn in it. */
  blank = /** @type {HTMLElement} */ (document.documentElement.cloneNode(true));

  constructor() {
    const policy = policyOf(this.blank);
    if (policy) policy.content = policy.content.replace(mayConnect, "connect-src 'none'");
    byId('save').addEventListener('click', () => this.save());
  }

  /** The policy lets no script element change, so another kind takes its place. @param {string} run Its JSON. */
  keep(run) {
    for (const page of [document, this.blank]) page.querySelector('#data')?.replaceWith(html('div', { id: 'data', hidden: true }, `[${run}]`));
  }

  /** Needs no cluster, so the last known state can be saved. */
  save() {
    const href = URL.createObjectURL(new Blob(['<!doctype html>\n', this.blank.outerHTML], { type: 'text/html' }));
    html('a', { href, download: 'ksim-timeline.html' }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
