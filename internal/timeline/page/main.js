// The page holds these modules as one script, without their imports, and then calls start. So each
// import takes one line, and no two modules use the same name at their top level.

import { bindControls } from './controls.js';
import { hideLiveParts, isLive } from './copy.js';
import { byId } from './dom.js';
import { Live } from './live.js';
import { followScripts } from './script.js';
import { Viewer } from './viewer.js';
/** @import {Run} from './types.js' */

/** @param {Run[]} runs */
function showSaved(runs) {
  /** @type {Viewer | undefined} */
  let viewer;
  followScripts(runs, (run) => (viewer ? viewer.load(run) : bindControls((viewer = new Viewer(run)))));
}

export function start() {
  if (isLive()) {
    new Live().follow();
    return;
  }
  hideLiveParts();
  showSaved(JSON.parse(byId('data').textContent));
}
