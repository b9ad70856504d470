// Follows a running cluster through the endpoint that served the page. All views show the same instant.

import { bindControls } from './controls.js';
import { Copier } from './copy.js';
import { announce, byId, html } from './dom.js';
import { ask, reason } from './endpoint.js';
import { showGroups } from './groups.js';
import { choice, onChoice, patch } from './patch.js';
import { StepBox } from './stepbox.js';
import { Topics } from './topics.js';
import { Viewer } from './viewer.js';
import { place, verdict } from './words.js';
/** @import {Present} from './endpoint.js' */
/** @import {Finding, Run} from './types.js' */

const views = { timeline: 'Timeline', topics: 'Topics', groups: 'Groups' };
/** Milliseconds without an answer, after which the page says so. */
const patience = 3000;

/** What stays the same while a finding grows. @param {Finding} f */
const findingKey = (f) => JSON.stringify([f.kind, f.topic, f.partition, f.start_ns ?? f.offset, f.group, f.client]);

/** Drawing the timeline anew would swallow a click in it, or clear a selection. */
function isTimelineInUse() {
  const [view, selection] = [byId('timeline-view'), getSelection()];
  return !view.hidden && (view.matches(':active') || (selection?.type === 'Range' && String(selection) !== '' && view.contains(selection.anchorNode) && !document.activeElement?.matches('input')));
}

export class Live {
  copier = new Copier();
  topics = new Topics();
  stepBox = new StepBox((succeeded) => {
    if (succeeded) this.viewer?.go(Infinity);
    this.update();
  });
  view = 'timeline';
  /** @type {Viewer | undefined} */
  viewer;
  /** @type {Present | undefined} */
  present;
  seenAt = new Date();
  /** A timeline that is not drawn yet, and the life that the drawn one is of. @type {Run | undefined} */
  undrawn;
  drawnLife = '';
  /** The key of a new finding that the user has yet to see. */
  news = '';
  /** Updates run one after another, so that an older answer cannot replace a newer one. */
  updates = Promise.resolve();

  constructor() {
    for (const id of ['tabs', 'step-form', 'save']) byId(id).hidden = false;
    onChoice('tabs', (view) => this.open(view));
    onChoice('news', (key) => this.answerNews(key === 'show'));
    document.addEventListener('visibilitychange', () => document.hidden || this.update());
    this.open(this.view);
  }

  /** @param {string} view */
  open(view) {
    this.view = view;
    patch('tabs', Object.entries(views).map(([name, title]) => choice(name, name === view, title)));
    for (const name of Object.keys(views)) byId(`${name}-view`).hidden = name !== view;
    this.drawTimeline();
    if (view === 'timeline') this.viewer?.go(this.viewer.cursor);
    if (view === 'groups' && this.present) showGroups(this.present.status);
    if (view === 'topics') {
      this.topics.show(this.topics.status);
      this.topics.browser.reenter();
    }
  }

  /** Rests longer after a slow update, so that watching a busy cluster takes little from it. */
  async follow() {
    const began = performance.now();
    if (!document.hidden) await this.update();
    setTimeout(() => this.follow(), Math.min(Math.max(500, 5 * (performance.now() - began)), 5000));
  }

  update() {
    this.updates = this.updates
      .then(() => this.read())
      .catch((error) => this.showContact('unreachable', reason(error)))
      .finally(() => this.view === 'topics' && this.topics.browser.refresh());
    return this.updates;
  }

  async read() {
    const silence = setTimeout(() => this.showContact('not answering', 'The cluster is not answering.'), patience);
    const answer = ask(`timeline.json?have=${encodeURIComponent(this.present?.version ?? '')}`).then((response) => response.text());
    const [present, run] = (await answer.finally(() => clearTimeout(silence))).split('\n');
    this.seenAt = new Date();
    this.take(JSON.parse(present), run);
    this.drawTimeline();
    this.showContact(this.undrawn ? 'running; timeline held while you select' : 'running', '');
  }

  /** @param {Present} present @param {string} run Its JSON, if it has changed. */
  take(present, run) {
    const { browser } = this.topics;
    if (run) {
      this.undrawn = JSON.parse(run);
      this.copier.keep(run);
      browser.outdated = true;
    }
    if (present.life !== this.present?.life) browser.turnTo(browser.topic);
    this.present = present;
    this.topics.show(present.status);
    if (this.view === 'groups') showGroups(present.status);
    this.stepBox.learn(present.status);
  }

  /** @param {string} state @param {string} trouble */
  showContact(state, trouble) {
    patch('contact', [html('span', { class: trouble ? 'chip grave' : 'chip' }, state)]);
    byId('contact').hidden = false;
    const notice = trouble && `${trouble} This is its last known state, from ${this.seenAt.toLocaleTimeString()}.`;
    if (notice !== byId('offline').textContent) announce('offline', notice);
  }

  drawTimeline() {
    const { undrawn: run, viewer, present } = this;
    if (!run || !present || isTimelineInUse()) return;
    this.undrawn = undefined;
    if (viewer && present.life === this.drawnLife) this.advance(viewer, run);
    else this.begin(run);
    this.drawnLife = present.life;
    this.showNews();
  }

  /** Unlike a saved page, it opens on the present even if there is a story. @param {Run} run */
  begin(run) {
    if (this.viewer) this.viewer.load(run);
    else bindControls((this.viewer = new Viewer(run)));
    this.viewer.go(Infinity);
    this.news = '';
  }

  /** Tells the story of a new finding, unless the user is looking at the past or at a graver one. @param {Viewer} viewer @param {Run} run */
  advance(viewer, run) {
    const known = new Set(viewer.run.audit.findings.map(findingKey));
    const following = viewer.cursor === viewer.past.moments.length - 1;
    viewer.refresh(run);
    const { findings } = run.audit; // the gravest first
    const fresh = findings.find((f) => !known.has(findingKey(f)));
    if (!fresh) return;
    const forward = following && (!viewer.finding || findings.indexOf(fresh) <= findings.indexOf(viewer.finding));
    const unseen = this.newFinding();
    if (unseen && findings.indexOf(unseen) < findings.indexOf(fresh)) return;
    this.news = forward && this.view === 'timeline' ? '' : findingKey(fresh);
    if (!forward) return;
    viewer.chooseFinding(fresh);
    viewer.go(Infinity);
  }

  newFinding() {
    return this.viewer?.run.audit.findings.find((f) => findingKey(f) === this.news);
  }

  showNews() {
    const f = this.newFinding();
    byId('news').hidden = !f;
    patch('news', f && this.viewer ? [html('p', {}, `New finding. ${verdict(f)}: ${place(f)}`), choice('show', false, 'Show'), choice('dismiss', false, 'Dismiss')] : []);
  }

  /** @param {boolean} show */
  answerNews(show) {
    if (show) this.open('timeline');
    const finding = this.newFinding();
    if (show && finding) this.viewer?.chooseFinding(finding);
    this.news = '';
    this.showNews();
  }
}
