// Follows a running cluster through the endpoint that served the page, and sends it steps.

import { ask, Browser, reason } from './browse.js';
import { bindControls } from './controls.js';
import { announce, button, byId, field, fill } from './dom.js';
import { Viewer } from './viewer.js';
/** @import {Run} from './types.js' */

const views = { timeline: 'Timeline', topics: 'Topics', groups: 'Groups' };

export class Live {
  view = 'timeline';
  browser = new Browser();
  /** @type {Viewer | undefined} */
  viewer;
  statusText = '';
  /** Updates run one after another, so that an older answer cannot replace a newer one. */
  updates = Promise.resolve();

  constructor() {
    byId('tabs').hidden = byId('step-form').hidden = false;
    byId('step-form').addEventListener('submit', (event) => {
      event.preventDefault();
      this.send(field('step').value);
    });
    this.open(this.view);
  }

  /** @param {string} view */
  open(view) {
    this.view = view;
    fill('tabs', Object.entries(views).map(([name, title]) => button(name, name === view, () => this.open(name), title)));
    for (const name of Object.keys(views)) byId(`${name}-view`).hidden = name !== view;
    if (view === 'timeline') this.viewer?.go(this.viewer.cursor);
    this.update();
  }

  /** Rests longer after a slow update, so that watching a busy cluster takes little from it. */
  async follow() {
    const began = performance.now();
    if (!document.hidden) await this.update();
    setTimeout(() => this.follow(), Math.min(Math.max(500, 5 * (performance.now() - began)), 5000));
  }

  update() {
    this.updates = this.updates
      .then(() => (this.view === 'timeline' ? this.updateTimeline() : this.updateStatus()))
      .then(() => announce('offline', ''), (error) => announce('offline', `The cluster cannot be read, so this is its last known state: ${reason(error)}`));
    return this.updates;
  }

  async updateTimeline() {
    const response = await ask(`timeline.json?have=${encodeURIComponent(this.viewer?.run.version ?? '')}`);
    if (response.status === 204) return;
    /** @type {Run} */
    const run = await response.json();
    if (this.viewer) this.viewer.refresh(run);
    else bindControls((this.viewer = new Viewer(run)));
  }

  async updateStatus() {
    const { partitions, groups } = await (await ask('status')).json();
    const text = JSON.stringify([partitions, groups]);
    if (text === this.statusText) return;
    this.statusText = text;
    this.browser.show({ partitions, groups });
    await Promise.all([this.browser.showRecords(), this.updateTimeline()]);
  }

  /** @param {string} step */
  async send(step) {
    const output = byId('step-output');
    output.className = '';
    output.textContent = 'Running…';
    try {
      output.textContent = (await (await ask('steps', { method: 'POST', body: step })).text()) || 'Done.';
      if (field('step').value === step) field('step').value = '';
      this.viewer?.go(Infinity);
    } catch (error) {
      output.className = 'refused';
      output.textContent = reason(error);
    }
    await this.update();
  }
}
