// The page holds these modules as one script, without their imports, and then calls start. So each
// import takes one line, and no two modules use the same name at their top level.

import { bindControls } from './controls.js';
import { hideLiveParts, isLive } from './copy.js';
import { byId, field, fill, html } from './dom.js';
import { Live } from './live.js';
import { Viewer } from './viewer.js';
/** @import {Run} from './types.js' */

/** @param {Run[]} runs */
function showSaved(runs) {
  const first = Math.max(runs.findIndex((run) => run.failure), 0);
  const viewer = new Viewer(runs[first]);
  bindControls(viewer);
  byId('runs').hidden = runs.length === 1;
  byId('title').hidden = runs.length > 1;
  fill('runs', runs.map((run, i) => html('option', { value: i }, run.failure ? `${run.title} (failed)` : run.title)));
  field('runs').value = String(first);
  byId('runs').addEventListener('change', () => viewer.load(runs[Number(field('runs').value)]));
}

export function start() {
  if (isLive()) {
    new Live().follow();
    return;
  }
  hideLiveParts();
  showSaved(JSON.parse(byId('data').textContent));
}
