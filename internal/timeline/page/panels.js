// The parts of the page that are words: the verdict, the findings, the story and the events.

import { briefStep } from './claims.js';
import { announce, button, byId, fill, html } from './dom.js';
import { glyphOf, icon } from './glyphs.js';
import { showLesson } from './script.js';
import { search } from './search.js';
import { capitalised, counted, duration, errorOf, findingName, gravity, instant, isWindow, kindName, place, recordWords, sentence, verdict } from './words.js';
/** @import {Child} from './dom.js' */
/** @import {Finding, Moment, Past, Run, Story, Tale} from './types.js' */

const shownFindings = 100;
const shownDoubts = 3;
const shownEvents = 9;
const shownMatches = 50;

/** @param {Run} run */
export function showRun(run) {
  document.title = `${run.title} · ksim`;
  byId('title').textContent = run.title;
  showLesson(run);
  announce('failure', run.failure && !run.case ? `Failed: ${run.failure}` : '');
  announce('dropped', run.dropped.length > 0 ? `To stay within its limits, this timeline has dropped ${run.dropped.join('; ')}.` : '');
  const named = [...Map.groupBy(run.audit.findings, (f) => findingName(f))];
  const total = (/** @type {Finding[]} */ all) => (all[0].kind === 'refused' ? all.reduce((sum, f) => sum + f.count, 0) : run.audit[all[0].kind]);
  fill('counts', [
    html('span', { class: 'chip' }, `acknowledged ${run.audit.acknowledged}`),
    ...named.map(([name, all]) => html('span', { class: `chip ${gravity(all[0].kind)}` }, `${name} ${total(all)}`)),
    ...[...new Set(run.audit.undecided?.map((d) => d.kind))].map((kind) => html('span', { class: 'chip warning' }, `${kindName(kind)} undecided`)),
  ]);
}

/** The first record of a finding, if the page has it. @param {Run} run @param {Finding} f */
function recordOfFinding(run, f) {
  const partition = run.partitions.find((p) => p.topic === f.topic && p.index === f.partition);
  const there = partition?.records?.filter((r) => r.offset === f.offset) ?? [];
  // A finding does not say which of several topics of one name it is about.
  const recreated = there.length > 0 && partition?.states.some((s) => s.topicId !== there[0].topicId);
  if (recreated && Object.values(partition?.logs ?? {}).some((changes) => changes.some((c) => c[4] > f.offset && c[7] !== there[0].topicId))) return undefined;
  // A group knows only the offsets of its records.
  const candidates = f.group === undefined ? there.filter((r) => r.epoch === (f.leader_epoch ?? 0)) : there;
  return candidates.length === 1 ? candidates[0] : undefined;
}

/** @param {[string, Child][]} rows */
const factList = (rows) => html('dl', {}, ...rows.flatMap(([name, value]) => [html('dt', {}, name), html('dd', {}, value)]));

/** @param {Run} run @param {Finding} f @returns {Child[]} */
function findingHeadline(run, f) {
  const parties = [f.group !== undefined && `group ${JSON.stringify(f.group)}`, f.client && `client ${JSON.stringify(f.client)}`, f.acks && `acks=${f.acks}`];
  const record = recordOfFinding(run, f);
  const whole = (/** @type {string | null} */ text) => (text === null ? 'null' : html('pre', {}, text));
  return [
    html('h2', {}, `${verdict(f)}: ${place(f)}`),
    html('p', {}, `${capitalised(f.cause)}. `, html('span', { class: 'quiet' }, capitalised(parties.filter(Boolean).join(', ')))),
    f.saved_by && html('p', {}, 'It would have been prevented by ', ...f.saved_by.flatMap((remedy, i) => [i > 0 && ' or by ', html('code', {}, remedy)])),
    record && html('details', {}, html('summary', {}, `Offset ${f.offset}: ${recordWords(record)}`), factList([['Key', whole(record.key)], ['Value', whole(record.value)]])),
  ];
}

/** @param {Run} run */
function auditWords({ audit: { findings, acknowledged, undecided } }) {
  if (findings.length > 0) return `The audit has ${counted(findings.length, 'finding')}`;
  return undecided?.length ? 'The audit is undecided' : `The audit has no finding, in ${counted(acknowledged, 'acknowledged record')}`;
}

/** @param {Run} run @param {Tale} tale @returns {Child[]} */
const taleHeadline = (run, { title, detail, facts, log }) => [
  html('h2', {}, title),
  facts ? factList([...facts, ...(log?.length ? [/** @type {[string, Child]} */ (['Its log', html('pre', { tabindex: 0 }, log.join('\n'))])] : [])])
    : html('p', {}, detail && `${detail} `, html('span', { class: 'quiet' }, `${auditWords(run)}.`)),
];

/** @param {Run} run @returns {Child[]} */
function plainHeadline(run) {
  const { findings, acknowledged, undecided } = run.audit;
  if (run.failure) return [html('h2', {}, 'The run has failed'), run.version && html('p', {}, `${auditWords(run)}.`)];
  if (findings.length > 0) return [html('h2', {}, auditWords(run)), html('p', {}, 'Choose one to see its story.')];
  if (undecided?.length) return [html('h2', {}, auditWords(run))];
  return [html('h2', {}, 'The audit has no finding'), html('p', {}, `${counted(acknowledged, 'record')} acknowledged, and none lost or duplicated.`)];
}

/** It is green only if nothing is wrong anywhere in the run. @param {Run} run @param {Finding | undefined} f @param {Tale | undefined} tale */
export function showHeadline(run, f, tale) {
  const { findings, undecided = [] } = run.audit;
  const doubts = undecided.slice(0, shownDoubts).map((d) => html('p', {}, `Undecided, ${kindName(d.kind)}: ${d.why}.`));
  const overall = run.failure ? 'grave' : findings.length > 0 ? gravity(findings[0].kind) : doubts.length > 0 ? 'warning' : '';
  const wasOpen = byId('headline').querySelector('details[open]')?.textContent;
  byId('headline').className = `card ${f ? gravity(f.kind) : tale?.gravity || overall}`;
  fill('headline', [...(f ? findingHeadline(run, f) : tale ? taleHeadline(run, tale) : plainHeadline(run)), ...doubts]);
  const record = byId('headline').querySelector('details');
  if (record) record.open = record.textContent === wasOpen;
}

/** @param {Tale[]} tales @param {Tale | undefined} chosen @param {(tale: Tale) => void} choose */
export function showTales(tales, chosen, choose) {
  byId('tales-card').hidden = tales.every((tale) => tale === chosen);
  fill('tales', tales.map((tale, i) =>
    html('li', {}, button(String(i), tale === chosen, () => choose(tale), html('span', { class: `chip ${tale.gravity}` }, tale.label), tale.title))));
}

/** @param {Run} run @param {Finding | undefined} chosen @param {(f: Finding) => void} choose */
export function showFindings(run, chosen, choose) {
  const { findings } = run.audit;
  const first = Math.max(0, (chosen ? findings.indexOf(chosen) : 0) - shownFindings / 2);
  const rows = findings.slice(first, first + shownFindings).map((f, i) => {
    const record = recordOfFinding(run, f);
    const remark = record ? recordWords(record) : f.kind === 'refused' ? [counted(f.count, 'attempt'), errorOf(f)].filter(Boolean).join(', ')
      : f.kind === 'lost' && f.offset < 0 && `${counted(f.count, 'record')} without an offset`;
    const words = html('span', {}, place(f), isWindow(f) && ` for ${duration((f.duration_ns ?? 0) / 1e3)}`, remark && html('small', {}, remark));
    return html('li', {}, button(String(first + i), f === chosen, () => choose(f), html('span', { class: `chip ${gravity(f.kind)}` }, findingName(f)), words));
  });
  byId('findings-card').hidden = findings.length === 0;
  byId('findings-title').textContent = rows.length < findings.length ? `Findings ${first + 1}-${first + rows.length} of ${findings.length}` : 'Findings';
  fill('findings', rows);
  const row = chosen && rows[findings.indexOf(chosen) - first];
  if (row) byId('findings').scrollTop = row.offsetTop - rows[0].offsetTop - 60;
}

/** @param {Moment} m @param {string} title */
function chapterWords(m, title) {
  const [, ended, step] = /^(end of: )?(.*)$/s.exec(title) ?? [];
  if (m.kind === 'step' && title === m.text) return html('span', {}, ended ? 'End of ' : 'Step ', html('code', {}, briefStep(step)));
  return html('span', {}, html('b', {}, sentence(title)), !title.includes(m.text) && m.kind !== 'copy' && html('small', {}, briefStep(m.text)));
}

/** @param {Past} past @param {Story | undefined} story @param {number} cursor @param {(index: number) => void} go */
export function showStory(past, story, cursor, go) {
  byId('story-card').hidden = !story?.chapters.length;
  if (!story) return;
  byId('story-title').textContent = story.title;
  fill('story', story.chapters.map(({ index, title, loss }, i) => {
    const m = past.moments[index];
    return html('li', { class: loss ? 'loss' : '' }, button(String(index), index === cursor, () => go(index), html('span', { class: 'number' }, String(i + 1)), chapterWords(m, title), html('time', {}, instant(m.at))));
  }));
}

/** @param {Moment} m @param {boolean} current @param {() => void} act */
const eventRow = (m, current, act) => html('li', {}, button(String(m.seq), current, act, icon(glyphOf(m)), html('span', {}, m.text), html('time', {}, instant(m.at))));

/** @param {Past} past @param {number} cursor @param {(index: number) => void} go */
export function showEvents({ moments }, cursor, go) {
  const first = Math.max(0, Math.min(cursor - (shownEvents >> 1), moments.length - shownEvents));
  fill('events', moments.slice(first, first + shownEvents).map((m, i) => eventRow(m, first + i === cursor, () => go(first + i))));
}

/** @param {Run} run @param {string} query @param {(m: Moment) => void} go */
export function showMatches(run, query, go) {
  const matches = search(run, query);
  const summary = counted(matches.length, 'event') + (matches.length > shownMatches ? `; these are the first ${shownMatches}` : '');
  fill('events', [html('li', { class: 'quiet' }, summary), ...matches.slice(0, shownMatches).map((e) => eventRow(e, false, () => go(e)))]);
}
