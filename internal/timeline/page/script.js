// The script that ran, and the list of a page's scripts.

import { button, byId, field, fill, html } from './dom.js';
import { linesOf } from './moments.js';
/** @import {Moment, Run} from './types.js' */

/** @param {Run} run */
export function showLesson(run) {
  const [title, ...rest] = (run.script?.lesson ?? '').split('\n');
  byId('lesson').hidden = !title && rest.length === 0;
  fill('lesson', [html('b', {}, title), rest.length > 0 && html('span', {}, rest.join(' '))]);
}

/** Marks the line that is running at a moment. @param {Run} run @param {Moment} now @param {(end: Moment) => void} go */
export function showScript(run, now, go) {
  const lines = run.script?.lines ?? [];
  const ends = linesOf(run);
  const current = ends.findIndex((end) => end.seq >= now.seq);
  const rows = lines.map((line, i) => html('li', { class: line.failed ? 'loss' : '' }, line.comment && html('p', { class: 'quiet' }, line.comment),
    button(String(i), i === current, () => go(ends[i]), html('small', {}, String(line.number)), html('code', {}, line.text),
      (line.failed || line.check) && html('b', {}, line.failed ? 'failed' : '✓'))));
  byId('script-card').hidden = lines.length === 0;
  fill('script', rows);
  const [list, row] = [byId('script'), rows[current]];
  const top = row ? row.offsetTop - rows[0].offsetTop : list.scrollTop;
  if (top < list.scrollTop || top + (row?.offsetHeight ?? 0) > list.scrollTop + list.clientHeight) list.scrollTop = top - list.clientHeight / 2;
}

/** The file's name comes first, as a long path is cut at its end. @param {Run} run */
function listedName({ title, failure }) {
  const [, folder, file] = /^(.*[/\\])?(.*)$/s.exec(title) ?? [];
  return `${file}${failure ? ' (failed)' : ''}${folder ? ` · ${folder}` : ''}`;
}

/** The address says which script is shown, so that Back, reloading and links work.
 * @param {Run[]} runs @param {(run: Run) => void} show Is called at once, too. */
export function followScripts(runs, show) {
  byId('runs').hidden = runs.length === 1;
  byId('title').hidden = runs.length > 1;
  fill('runs', runs.map((run, i) => html('option', { value: i, title: run.title }, listedName(run))));
  let shown = -1;
  const follow = () => {
    const asked = Number(location.hash.slice(1)) - 1;
    const index = runs[asked] ? asked : Math.max(runs.findIndex((run) => run.failure), 0);
    field('runs').value = String(index);
    if (index !== shown) show(runs[(shown = index)]);
  };
  byId('runs').addEventListener('change', () => {
    location.hash = String(Number(field('runs').value) + 1);
    follow();
  });
  addEventListener('hashchange', follow);
  follow();
}
