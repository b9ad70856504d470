// The parts of the page that are words: the verdict, the findings, the story and the events.

import { announce, button, byId, fill, html } from './dom.js';
import { icon } from './glyphs.js';
import { capitalised, counted, gravity, instant, kindName, place, verdict } from './words.js';
/** @import {Finding, Moment, Past, Run, Story, TraceEvent} from './types.js' */

const shownFindings = 100;
const shownDoubts = 3;
const shownEvents = 9;
const shownMatches = 50;

/** @param {Run} run */
export function showRun(run) {
  document.title = `${run.title} · ksim`;
  byId('title').textContent = run.title;
  announce('failure', run.failure && `Failed: ${run.failure}`);
  announce('dropped', run.dropped.length > 0 ? `To stay within its limits, this timeline has dropped ${run.dropped.join('; ')}.` : '');
  const kinds = [...new Set(run.audit.findings.map((f) => f.kind))];
  fill('counts', [
    html('span', { class: 'chip' }, `acknowledged ${run.audit.acknowledged}`),
    ...kinds.map((kind) => html('span', { class: `chip ${gravity(kind)}` }, `${kindName(kind)} ${run.audit[kind]}`)),
    ...[...new Set(run.audit.undecided?.map((d) => d.kind))].map((kind) => html('span', { class: 'chip warning' }, `${kindName(kind)} undecided`)),
  ]);
}

/** @param {Run} run @param {Finding | undefined} f */
export function showHeadline(run, f) {
  const { findings, acknowledged, undecided = [] } = run.audit;
  const doubts = undecided.slice(0, shownDoubts).map((d) => html('p', {}, `Undecided, ${kindName(d.kind)}: ${d.why}.`));
  const gravest = f ?? findings[0];
  byId('headline').className = `card ${gravest ? gravity(gravest.kind) : doubts.length > 0 ? 'warning' : ''}`;
  if (!gravest && doubts.length > 0) {
    fill('headline', [html('h2', {}, 'The audit is undecided'), ...doubts]);
    return;
  }
  if (!f) {
    const advice = gravest ? 'Choose one to see its story.' : `${counted(acknowledged, 'record')} acknowledged, and none lost or duplicated.`;
    fill('headline', [html('h2', {}, `The audit has ${gravest ? counted(findings.length, 'finding') : 'no finding'}`), html('p', {}, advice), ...doubts]);
    return;
  }
  const parties = [f.group !== undefined && `group ${JSON.stringify(f.group)}`, f.client && `client ${JSON.stringify(f.client)}`, f.acks && `acks=${f.acks}`];
  fill('headline', [
    html('h2', {}, `${verdict(f)}: ${place(f)}`),
    html('p', {}, `${capitalised(f.cause)}. `, html('span', { class: 'quiet' }, capitalised(parties.filter(Boolean).join(', ')))),
    f.saved_by && html('p', {}, 'Prevented by ', ...f.saved_by.flatMap((remedy, i) => [i > 0 && ' or by ', html('code', {}, remedy)])),
    ...doubts,
  ]);
}

/** @param {Finding[]} findings @param {Finding | undefined} chosen @param {(f: Finding) => void} choose */
export function showFindings(findings, chosen, choose) {
  const first = Math.max(0, (chosen ? findings.indexOf(chosen) : 0) - shownFindings / 2);
  const rows = findings.slice(first, first + shownFindings).map((f, i) =>
    html('li', {}, button(String(first + i), f === chosen, () => choose(f), html('span', { class: `chip ${gravity(f.kind)}` }, kindName(f.kind)), place(f))));
  byId('findings-card').hidden = findings.length === 0;
  byId('findings-title').textContent = rows.length < findings.length ? `Findings ${first + 1}-${first + rows.length} of ${findings.length}` : 'Findings';
  fill('findings', rows);
  const row = chosen && rows[findings.indexOf(chosen) - first];
  if (row) byId('findings').scrollTop = row.offsetTop - rows[0].offsetTop - 60;
}

/** @param {Past} past @param {Story | undefined} story @param {number} cursor @param {(index: number) => void} go */
export function showStory(past, story, cursor, go) {
  byId('story-card').hidden = !story?.chapters.length;
  if (!story) return;
  byId('story-title').textContent = story.title;
  fill('story', story.chapters.map(({ index, title, loss }, i) => {
    const m = past.moments[index];
    const words = html('span', {}, html('b', {}, title.startsWith('broker ') ? capitalised(title) : title), !title.includes(m.text) && m.kind !== 'copy' && html('small', {}, m.text));
    return html('li', { class: loss ? 'loss' : '' }, button(String(index), index === cursor, () => go(index), html('span', { class: 'number' }, String(i + 1)), words, html('time', {}, instant(m.at))));
  }));
}

/** @param {Moment} m @param {boolean} current @param {() => void} act */
const eventRow = (m, current, act) => html('li', {}, button(String(m.seq), current, act, icon(m.kind), html('span', {}, m.text), html('time', {}, instant(m.at))));

/** @param {Past} past @param {number} cursor @param {(index: number) => void} go */
export function showEvents({ moments }, cursor, go) {
  const first = Math.max(0, Math.min(cursor - (shownEvents >> 1), moments.length - shownEvents));
  fill('events', moments.slice(first, first + shownEvents).map((m, i) => eventRow(m, first + i === cursor, () => go(first + i))));
}

/** @param {Run} run @param {string} query @param {(event: TraceEvent) => void} go */
export function showMatches(run, query, go) {
  const wanted = query.toLowerCase();
  const matches = run.events.filter((e) => e.text.toLowerCase().includes(wanted));
  const summary = counted(matches.length, 'event') + (matches.length > shownMatches ? `; these are the first ${shownMatches}` : '');
  fill('events', [html('li', { class: 'quiet' }, summary), ...matches.slice(0, shownMatches).map((e) => eventRow(e, false, () => go(e)))]);
}
