// The box in which steps are typed: it explains them, completes them and runs them.

import { byId, field, html } from './dom.js';
import { ask, reason } from './endpoint.js';
import { choice, onChoice, patch } from './patch.js';
/** @import {Status, Term, Vocabulary} from './endpoint.js' */

const mostCompletions = 80;

/** The words that a term takes: its options and keywords, and those of the cluster's names that it has a place for.
 * @param {Term} term @param {Status} status */
function argumentsOf({ usage, fields }, { brokers, partitions, groups }) {
  const placed = usage.replace(/[\w-]+=[^\s\]]*/g, '');
  const own = partitions.filter((p) => !p.topic.startsWith('__') && p.topic !== '_schemas');
  const names = own.map((p) => `${p.topic}/${p.partition}`);
  const written = (/** @type {string} */ name) => (/^[\w.-]+$/.test(name) ? name : JSON.stringify(name));
  return [
    ...(/\b[BXY]\b/.test(placed) ? [...brokers.map((b) => String(b.id)), 'all', ...['leader', 'followers'].flatMap((role) => names.map((name) => `${role}:${name}`))] : []),
    ...(/\b(TOPIC(?!\/)|IN)\b/.test(placed) ? own.map((p) => p.topic) : []),
    ...(placed.includes('/P') ? names : []),
    ...(placed.includes('GROUP') ? groups.map((g) => written(g.group)) : []),
    ...(placed.match(/\b[a-z][a-z-]+/g) ?? []),
    ...(usage.match(/\b[a-z][a-z-]*=/g) ?? []),
    ...(fields?.split(', ').map((name) => `${name}=`) ?? []),
  ];
}

/** @param {string[]} words At least one. */
const commonStart = (words) => words.reduce((start, word) => start.slice(0, [...start, ''].findIndex((c, i) => c !== word[i])));

export class StepBox {
  input = field('step');
  /** @type {Vocabulary | undefined} */
  vocabulary;
  /** @type {Status} */
  status = { brokers: [], partitions: [], groups: [] };
  /** @type {Set<string>} */
  running = new Set();
  /** @type {string[]} */
  history = [];
  recalled = 0;
  /** Whether the user has asked for the help, which also shows while there is text in the box. */
  helping = false;

  /** @param {(succeeded: boolean) => void} done Called after each step. */
  constructor(done) {
    this.done = done;
    byId('step-form').addEventListener('submit', (event) => {
      event.preventDefault();
      this.run(this.input.value.trim());
    });
    byId('step-run').addEventListener('click', (event) => event.detail > 1 && event.preventDefault());
    byId('step-explain').addEventListener('click', () => {
      this.helping = !this.helping;
      this.explain();
    });
    this.input.addEventListener('input', () => this.explain());
    this.input.addEventListener('keydown', (event) => this.press(event));
    onChoice('step-help', (word) => this.complete(word, true));
  }

  /** Each new status also brings the vocabulary, until that has arrived. @param {Status} status */
  async learn(status) {
    this.status = status;
    this.vocabulary ??= await ask('vocabulary.json').then((response) => response.json(), () => undefined);
    this.explain();
  }

  /** What the line is about so far, its last word, and what that could become. */
  parse() {
    const words = this.input.value.trimStart().split(/\s+/);
    const partial = words.pop() ?? '';
    const { verbs = [], subjects = [] } = this.vocabulary ?? {};
    const named = (/** @type {Term[]} */ terms, /** @type {number} */ i) => terms.find((t) => t.name === (words[i] ?? partial).toLowerCase());
    const verb = named(verbs, 0);
    const checks = words.length > 0 && verb?.usage.startsWith('SUBJECT ...');
    const term = (checks && named(subjects, 1)) || verb;
    const terms = words.length === 0 ? verbs : checks && words.length === 1 ? subjects : undefined;
    const candidates = terms?.map((t) => t.name) ?? (term ? argumentsOf(term, this.status) : []);
    return { term, partial, completions: [...new Set(candidates)].filter((word) => word.startsWith(partial)) };
  }

  explain() {
    const { term, completions } = this.parse();
    byId('step-explain').ariaExpanded = String(this.helping);
    patch('step-help', !this.helping && !this.input.value ? [] : [
      term && html('p', {}, html('code', {}, `${term.name} ${term.usage}`)),
      term && html('p', { class: 'quiet' }, term.summary, /\bB\b/.test(term.usage) && ` B is ${this.vocabulary?.brokers}.`, term.example && ' Example: ', term.example && html('code', {}, term.example)),
      !this.input.value && html('p', { class: 'quiet' }, 'Choose a step to see what it does. Tab completes a word, and ↑ brings back earlier steps.'),
      html('div', {}, ...completions.slice(0, mostCompletions).map((word) => choice(word, false, word))),
    ]);
  }

  /** @param {string} word Replaces the last one. @param {boolean} whole */
  complete(word, whole) {
    this.write(this.input.value.replace(/\S*$/, '') + word + (whole && !word.endsWith('=') ? ' ' : ''));
    this.input.focus();
  }

  /** @param {string} line */
  write(line) {
    this.input.value = line;
    this.explain();
  }

  /** Tab moves the focus as ever, unless it has something to add. @param {KeyboardEvent} event */
  press(event) {
    if (event.key === 'ArrowUp' || event.key === 'ArrowDown') {
      const wanted = this.recalled + (event.key === 'ArrowUp' ? -1 : 1);
      if (wanted < 0 || wanted > this.history.length) return;
      event.preventDefault();
      this.write(this.history[(this.recalled = wanted)] ?? '');
    } else if (event.key === 'Tab' && !event.shiftKey) {
      const { partial, completions } = this.parse();
      if (!partial || completions.length === 0 || commonStart(completions) === partial) return;
      event.preventDefault();
      this.complete(commonStart(completions), completions.length === 1);
    }
  }

  /** Another step can run meanwhile, as one that waits may need it. @param {string} step */
  async run(step) {
    if (!step || this.running.has(step)) return;
    this.running.add(step);
    if (this.history.at(-1) !== step) this.history.push(step);
    this.recalled = this.history.length;
    const report = (/** @type {string} */ text, style = '') => {
      byId('step-output').className = style;
      patch('step-output', [html('b', {}, step), `\n${text}`]);
    };
    report('Running…');
    try {
      report((await (await ask('steps', { method: 'POST', body: step })).text()) || 'Done.');
      if (this.input.value.trim() === step) this.write('');
      this.done(true);
    } catch (error) {
      report(reason(error), 'refused');
      this.done(false);
    }
    this.running.delete(step);
  }
}
