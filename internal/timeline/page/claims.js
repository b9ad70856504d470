// Puts a line of a script that has held into words.

import { auditCount, clipped, counted, duration, inWords } from './words.js';
/** @import {Line} from './types.js' */

/**
 * @typedef {{field: string, operator: string, value: string}} Term
 * @typedef {object} Check
 * @property {string[]} names The words after its subject.
 * @property {Term[]} terms
 * @property {Line | undefined} workload The step whose client it is about.
 * @property {number} took The microseconds that the workload had run.
 */

/** @type {Record<string, string>} */
const comparisons = { '=': '', '!=': 'other than ', '>': 'more than ', '>=': 'at least ', '<': 'less than ', '<=': 'at most ' };

/** @param {string} text */
const tokensOf = (text) => [...text.matchAll(/(?:"(?:[^"\\]|\\.)*"|\S)+/g)].map(([token]) => token);

/** A step without the bulk of its long values. @param {string} text */
export const briefStep = (text) => tokensOf(text).map((token) => (token.length > 48 ? clipped(token, 24) : token)).join(' ');

/** @param {Term} t */
const compared = ({ operator, value }) => comparisons[operator] + clipped(value.replaceAll(',', ', '), 40);

/** @param {Term} t @param {string} noun @param {string} [fate] */
function amount({ operator, value }, noun, fate) {
  const number = operator === '=' && value === '0' ? `no ${noun}` : operator + value === '=1' && !/^[aeiou]/.test(noun) ? `a ${noun}` : comparisons[operator] + counted(Number(value), noun);
  return fate ? `${number} ${Number(value) > 1 ? 'are' : 'is'} ${fate}` : number;
}

/** @param {Term} t */
function termWords(t) {
  const name = t.field === 'isr' || t.field === 'elr' ? t.field.toUpperCase() : t.field.replaceAll('-', ' ');
  return t.operator === '=' && t.value === 'none' ? `no ${name}` : `${name} ${compared(t)}`;
}

/** @param {string} who @param {Term[]} terms */
const hasTerms = (who, terms) => `${who} has ${inWords(terms.map(termWords))}`;

/** Says of each term what its field's phrase says. @param {string} who @param {Term[]} terms @param {Record<string, (t: Term) => string>} phrases */
function phrased(who, terms, phrases) {
  const others = terms.filter((t) => !Object.hasOwn(phrases, t.field));
  const clauses = [...terms.filter((t) => !others.includes(t)).map((t) => phrases[t.field](t)), others.length > 0 ? hasTerms(who, others) : ''].filter(Boolean);
  return inWords(clauses.map((clause, i) => (clause.startsWith(`${who} `) && clauses[i - 1]?.startsWith(`${who} `) ? clause.slice(who.length + 1) : clause)));
}

/** @param {Check} c */
const topicOf = ({ workload }) => tokensOf(workload?.text ?? '')[1] ?? 'a topic';

/** @param {Check} c */
function resultWords(c) {
  const writes = c.workload?.text.startsWith('produce');
  const who = `the ${writes ? 'producer' : c.workload?.text.startsWith('process') ? 'processor' : 'consumer'} of ${topicOf(c)}`;
  const has = (/** @type {string} */ text) => c.terms.some((t) => t.field + t.operator + t.value === text);
  const error = c.terms.find((t) => t.field === 'error' && t.operator === '=' && t.value !== 'none');
  const took = c.took >= 1e6 ? ` in ${duration(c.took)}` : '';
  const how = `${took}${error ? ` with ${error.value}` : ''}`;
  const failed = c.terms.some((t) => t.field === 'failed' && t.value !== '0');
  const noun = writes ? 'write' : 'record';
  const retried = has('acknowledged=1') && has('retried=1');
  return phrased(who, c.terms, {
    acknowledged: (t) => (error && t.value === '0' ? '' : amount(t, noun, `acknowledged${retried ? ' on a retry' : t.value === '0' ? took : ''}`)),
    failed: (t) => `${amount(t, noun)} ${Number(t.value) > 1 ? 'fail' : 'fails'}${failed ? how : ''}`,
    retried: (t) => (retried ? '' : amount(t, noun, 'retried')),
    error: (t) => (error ? (failed ? '' : `${who} gives up${how}`) : t.operator === '=' ? `${who} sees no error` : hasTerms(who, [t])),
  });
}

/** @param {string} who @param {Term[]} terms */
const logWords = (who, terms) => phrased(who, terms, { values: (t) => `${who} holds ${compared(t)}`, records: (t) => `${who} holds ${amount(t, 'record')}` });

/** @param {Check} c @param {string} fate */
function requestWords({ names, terms }, fate) {
  const count = terms.find((t) => t.field === 'count') ?? { field: 'count', operator: '>=', value: '1' };
  const [client, broker] = ['client', 'broker'].map((field) => terms.find((t) => t.field === field)?.value);
  const parties = `${client ? ` of ${JSON.stringify(client)}` : ''}${broker ? ` to broker ${broker}` : ''}`;
  return `${amount(count, [...names, 'request'].join(' '))}${parties} ${Number(count.value) > 1 ? 'are' : 'is'} ${fate}`;
}

/** By subject. @type {Record<string, (c: Check) => string>} */
const claims = {
  result: resultWords,
  rows(c) {
    const who = `the consumer of ${topicOf(c)}`;
    return phrased(who, c.terms, {
      values: (t) => `${who} gets ${compared(t)}`, handled: (t) => `${who} has handled ${amount(t, 'row')}`,
      lag: (t) => `${who} ${t.operator + t.value === '=0' ? 'has caught up' : `is ${amount(t, 'record')} behind`}`,
      state: (t) => `its state is ${t.operator === '=' ? '' : 'not '}${clipped(t.value, 40)}`,
    });
  },
  audit: ({ terms }) => inWords(terms.map((t) => {
    const [noun, fate] = auditCount(t.field.replaceAll('-', '_'));
    if (noun) return amount(t, noun, fate);
    return t.operator + t.value === '=0' ? `the audit has no ${t.field.replaceAll('-', ' ')}` : hasTerms('the audit', [t]);
  })),
  output: ({ names: [input, output], terms }) => phrased(output, terms, {
    records: (t) => `${output} has ${amount(t, 'record')}`,
    problems: (t) => (t.operator + t.value === '=0' ? `each record of ${input} is copied once` : `the copy has ${amount(t, 'problem')}`),
    missing: (t) => amount(t, 'record', `missing from ${output}`), duplicated: (t) => amount(t, 'record', 'copied twice'),
    aborted: (t) => amount(t, 'aborted record', 'visible'),
  }),
  requests(c) {
    const error = c.terms.find((t) => t.field === 'error')?.value;
    return requestWords(c, error ? `answered with ${error === 'none' ? 'no error' : error}` : 'sent');
  },
  parked: (c) => requestWords(c, 'waiting for an answer'),
  throttled({ terms }) {
    const whom = terms.filter((t) => !['count', 'millis'].includes(t.field)).map((t) => `${t.field} ${t.value}`).join(', ');
    const counts = terms.filter((t) => ['count', 'millis'].includes(t.field)).map((t) => (t.field === 'count' ? `${compared(t)} times` : `for ${compared(t)} ms`));
    return `${whom || 'a client'} is throttled ${counts.join(', ')}`.trim();
  },
  controller: ({ terms }) => hasTerms('the controller', terms),
  share: ({ names: [group, partition], terms }) => hasTerms(`share group ${group}, on ${partition},`, terms),
  offset: ({ names: [group, partition], terms }) => hasTerms(`group ${group}, on ${partition},`, terms),
  partition: ({ names, terms }) => logWords(names[0], terms),
  replica: ({ names, terms }) => logWords(`${names[0]} on broker ${terms.find((t) => t.field === 'broker')?.value}`, terms.filter((t) => t.field !== 'broker')),
};

/** @param {Line[]} lines @param {number} index @param {string} subject @param {string | undefined} name */
function workloadBefore(lines, index, subject, name) {
  const verbs = subject === 'rows' ? ['consume'] : ['produce', 'consume', 'process'];
  const at = lines.findLastIndex((l, i) => i < index && verbs.includes(l.text.split(' ')[0]) && (!name || tokensOf(l.text).includes(`name=${name}`)));
  return { workload: lines[at], took: at > 0 ? lines[/ background\b/.test(lines[at].text) ? index : at].at - lines[at - 1].at : 0 };
}

/** What a check or a refused step says of the run. @param {Line[]} lines @param {Line} line */
export function claimOf(lines, line) {
  const [verb, subject, ...rest] = tokensOf(line.text);
  const parts = rest.map((token) => /^([a-z][\w.-]*)(!=|[<>]=?|=)(.*)$/s.exec(token));
  const terms = parts.flatMap((p) => (p && p[1] !== 'within' ? { field: p[1], operator: p[2], value: p[3] } : []));
  const names = rest.filter((_, i) => !parts[i]);
  const refusal = terms.find((t) => t.field === 'refused')?.value;
  if (!line.check) return verb === 'schema' ? `the registry refuses a schema for ${subject} with error ${refusal}` : `“${verb} ${subject}” is refused with ${refusal}`;
  if (terms.length === 0) return `“${briefStep(line.text)}” holds`;
  const check = { names, terms, ...workloadBefore(lines, lines.indexOf(line), subject, names[0]) };
  return Object.hasOwn(claims, subject) ? claims[subject](check) : hasTerms([subject, ...names].join(' '), terms);
}
