// What is chosen in the timeline: the run, a story, a partition, a moment and the part in view.

import { actsOf } from './cast.js';
import { byId, field, fill, html } from './dom.js';
import { glyphOf, showLegend } from './glyphs.js';
import { drawLanes, gutter, plotWidth } from './lanes.js';
import { layOut } from './layout.js';
import { drawLogs } from './logs.js';
import { concerns, pastOf } from './moments.js';
import { showEvents, showFindings, showHeadline, showMatches, showRun, showStory, showTales } from './panels.js';
import { showScript } from './script.js';
import { bisect, indexOf, momentOf } from './state.js';
import { storyOf } from './story.js';
import { openingOf, talesOf } from './tales.js';
import { instant, place } from './words.js';
/** @import {Finding, Moment, Partition, Run, Story, Tale} from './types.js' */

/** Pixels per moment: the least for a whole story, those for a part of a longer one, the usual, and the most. */
const [tight, legible, roomy, widest] = [5, 13, 22, 90];
const traffic = ['write', 'copy', 'watermark', 'ack', 'commit', 'send', 'fetch', 'acquire', 'poll', 'handle', 'offer', 'settle', 'log'];

/** @type {Partition} */
const noPartition = { topic: '', index: 0, internal: false, states: [], logs: {} };

/** @param {Partition} p */
const growthOf = (p) => Object.values(p.logs).reduce((sum, changes) => sum + changes.filter((c) => c[4] > 0).length, 0);

/** Users' partitions, and the internal ones that were written to. @param {Run} run */
function listedPartitions(run) {
  const listed = [...run.partitions.filter((p) => !p.internal), ...run.partitions.filter((p) => p.internal && growthOf(p) > 0)];
  return listed.length > 0 ? listed : [noPartition];
}

/** Kafka's own, the registry's, or none. @param {Partition} p */
const isPlumbing = (p) => p.topic === '' || p.topic.startsWith('_');

/** @param {Partition[]} partitions */
function busiest(partitions) {
  const scores = partitions.map((p) => (isPlumbing(p) ? 0 : p.states.length + growthOf(p)));
  return partitions[scores.reduce((best, score, i) => (score > scores[best] ? i : best), 0)];
}

export class Viewer {
  /** @type {Finding | undefined} */
  finding;
  /** @type {Tale[]} */
  tales = [];
  /** Is chosen in the place of a finding. @type {Tale | undefined} */
  tale;
  /** @type {Story | undefined} */
  story;
  cursor = 0;
  /** Pages of offsets by which the logs were turned. */
  turned = 0;
  viewport = { left: 0, scale: roomy };
  /** Whether the scale is the user's choice. */
  zoomed = false;

  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    this.partitions = listedPartitions(run);
    this.past = pastOf(run, noPartition);
    this.layout = layOut(this.past);
    this.load(run);
  }

  /** Shows a run from the story that matters most. @param {Run} run */
  load(run) {
    this.take(run);
    const opening = openingOf(run, this.tales);
    if (!opening) this.choosePartition(busiest(this.partitions), Infinity);
    else if ('kind' in opening) this.chooseFinding(opening);
    else this.chooseTale(opening);
  }

  /** Shows a later state of the same cluster, from the same point of view. @param {Run} run */
  refresh(run) {
    const { finding, tale, past, cursor } = this;
    const same = finding && run.audit.findings.find((f) => f.kind === finding.kind && place(f) === place(finding) && f.leader_epoch === finding.leader_epoch);
    const firstTopic = !finding && this.partitions.every(isPlumbing) && !run.partitions.every(isPlumbing);
    this.take(run);
    const partition = this.partitions.find((p) => !firstTopic && concerns(past.partition, p)) ?? busiest(this.partitions);
    this.focus(partition, same ?? this.tales.find((t) => t.title === tale?.title));
    this.go(momentOf(this.past, past.moments[cursor].kind === 'end' ? { seq: Infinity, at: Infinity } : past.moments[cursor]));
  }

  /** @param {Run} run */
  take(run) {
    this.run = run;
    this.partitions = listedPartitions(run);
    this.tales = talesOf(run);
    showRun(run);
    const names = this.partitions.map((p) => (p.topic ? `${p.topic}/${p.index}` : 'the cluster'));
    // New options would close the list on someone who is choosing.
    if (names.join('') !== byId('partitions').textContent) fill('partitions', names.map((name, value) => html('option', { value }, name)));
  }

  /** @param {Partition} partition @param {Finding | Tale | undefined} chosen */
  focus(partition, chosen) {
    if (this.past.partition !== partition || this.past.run !== this.run) {
      this.past = pastOf(this.run, partition);
      this.layout = layOut(this.past);
    }
    [this.finding, this.tale] = chosen && 'kind' in chosen ? [chosen, undefined] : [undefined, chosen];
    this.story = chosen && storyOf(this.past, chosen);
    field('partitions').value = String(this.partitions.indexOf(partition));
    field('scrubber').max = String(this.past.moments.length - 1);
    const bands = this.layout.lanes.flatMap((lane) => [...lane.roles, ...lane.faults]);
    showLegend(new Set(this.past.moments.map(glyphOf)), new Set(bands.map((band) => band.style)));
    showHeadline(this.run, this.finding, this.tale);
    showFindings(this.run, this.finding, (f) => this.chooseFinding(f));
    showTales(this.tales, this.tale, (tale) => this.chooseTale(tale));
  }

  /** @param {Finding} finding */
  chooseFinding(finding) {
    // A finding about a client has no partition of its own.
    const { topic, index } = finding.topic ? { topic: finding.topic, index: finding.partition } : busiest(this.partitions);
    this.tell(this.run.partitions.find((p) => concerns({ topic, index }, p)) ?? { ...noPartition, topic, index }, finding);
  }

  /** @param {Tale} tale */
  chooseTale(tale) {
    this.tell(tale.partition ?? busiest(this.partitions), tale);
  }

  /** @param {Partition} partition @param {Finding | Tale} chosen */
  tell(partition, chosen) {
    this.focus(partition, chosen);
    this.turned = 0;
    if (this.story) this.frame(this.story);
    this.go(this.story?.focus ?? Infinity);
  }

  /** Brings as much of a story into view as stays legible, and its focus in any case. @param {Story} story */
  frame({ chapters, focus }) {
    const { places, length } = this.layout;
    const margin = 2;
    const [from, to] = [places[Math.min(chapters[0]?.index ?? focus, focus)] - margin, places[Math.max(chapters.at(-1)?.index ?? focus, focus)] + margin];
    const usual = Math.max(roomy, plotWidth() / length);
    const fitting = plotWidth() / (to - from);
    const scale = fitting < tight ? legible : Math.min(usual, fitting);
    const span = plotWidth() / scale;
    this.zoomed = scale < usual;
    this.viewport = { scale, left: fitting >= tight ? (from + to - span) / 2 : Math.max(from, places[focus] + margin - span) };
  }

  /** Keeps the point in time, unless given a moment. @param {Partition} partition @param {number} [index] */
  choosePartition(partition, index) {
    const now = this.past.moments[this.cursor];
    this.focus(partition, undefined);
    this.turned = 0;
    this.go(index ?? momentOf(this.past, now));
  }

  /** Turns to a partition that shows a moment, unless this one does. @param {Moment} m */
  chooseEvent(m) {
    const shown = m.role ? this.past.moments[indexOf(this.past, m)] === m : concerns(m, this.past.partition);
    const home = m.topic === undefined ? actsOf(this.run).find((act) => act.role === m.role && act.topic) : m;
    const partition = !shown && home && this.run.partitions.find((p) => concerns(home, p));
    if (partition) this.focus(partition, undefined);
    this.go(indexOf(this.past, m));
  }

  /** @param {number} by */
  stepFinding(by) {
    const { findings } = this.run.audit;
    const next = findings[this.finding ? findings.indexOf(this.finding) + by : 0];
    if (next) this.chooseFinding(next);
  }

  /** @param {number} by */
  stepPartition(by) {
    const next = this.partitions[this.partitions.indexOf(this.past.partition) + by];
    if (next) this.choosePartition(next);
  }

  /** @param {number} by @param {boolean} [pastTraffic] */
  step(by, pastTraffic) {
    let index = this.cursor + by;
    if (pastTraffic) while (traffic.includes(this.past.moments[index]?.kind)) index += by;
    this.go(index);
  }

  /** Moves the cursor, and the view with it if need be. @param {number} index */
  go(index) {
    const { viewport, layout } = this;
    this.cursor = Math.max(0, Math.min(index, this.past.moments.length - 1));
    if (!this.zoomed) viewport.scale = Math.max(roomy, plotWidth() / layout.length);
    const [at, span] = [layout.places[this.cursor], plotWidth() / viewport.scale];
    if (at < viewport.left || at > viewport.left + span) viewport.left = at - span * 0.6;
    this.pan(0);
    this.showMoment();
  }

  /** @param {number} pixel From the left of the lanes. */
  goToPixel(pixel) {
    const { places } = this.layout;
    const at = this.viewport.left + (pixel - gutter) / this.viewport.scale;
    this.go(bisect(places.length - 1, (i) => (places[i] + places[i + 1]) / 2 > at));
  }

  /** Keeps the cursor where it is. @param {number} factor */
  zoom(factor) {
    const { viewport, layout } = this;
    const scale = Math.max(Math.min(viewport.scale * factor, widest), plotWidth() / layout.length);
    const at = layout.places[this.cursor];
    this.viewport = { scale, left: at - ((at - viewport.left) * viewport.scale) / scale };
    this.zoomed = true;
    this.pan(0);
  }

  /** @param {number} pixels */
  pan(pixels) {
    const { viewport, layout } = this;
    viewport.left = Math.max(0, Math.min(viewport.left + pixels / viewport.scale, layout.length - plotWidth() / viewport.scale));
    drawLanes(this.past, layout, viewport, this.cursor, this.story?.chapters ?? []);
  }

  /** @param {number} pages */
  turn(pages) {
    this.turned += pages;
    this.showMoment();
  }

  showMoment() {
    const { past, cursor, story } = this;
    const m = past.moments[cursor];
    const go = (/** @type {number} */ index) => this.go(index);
    field('scrubber').value = String(cursor);
    field('scrubber').ariaValueText = byId('moment').title = `${instant(m.at)} ${m.text}`;
    fill('moment', [html('time', {}, instant(m.at)), m.text]);
    const since = story?.chapters.find((c) => c.loss)?.index ?? Infinity;
    drawLogs(past, cursor, story?.subject && { ...story.subject, since }, this.turned);
    showStory(past, story, cursor, go);
    showScript(this.run, m, (end) => go(indexOf(past, end)));
    const query = field('search').value;
    if (query) showMatches(this.run, query, (event) => this.chooseEvent(event));
    else showEvents(past, cursor, go);
  }
}
