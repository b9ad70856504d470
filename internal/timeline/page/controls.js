// Keys, pointer and toolbar of the timeline.

import { byId, field } from './dom.js';
/** @import {Viewer} from './viewer.js' */

/** @param {Viewer} viewer */
function bindKeys(viewer) {
  /** @type {Record<string, (event: KeyboardEvent) => void>} */
  const keys = {
    ArrowLeft: (event) => viewer.step(-1, event.shiftKey),
    ArrowRight: (event) => viewer.step(1, event.shiftKey),
    Home: () => viewer.go(0),
    End: () => viewer.go(Infinity),
    n: () => viewer.stepFinding(1),
    p: () => viewer.stepFinding(-1),
    o: () => document.querySelector('#headline details')?.toggleAttribute('open'),
    '[': () => viewer.stepPartition(-1),
    ']': () => viewer.stepPartition(1),
    '+': () => viewer.zoom(2),
    '=': () => viewer.zoom(2),
    '-': () => viewer.zoom(0.5),
    0: () => viewer.zoom(0),
    '/': () => field('search').focus(),
  };
  document.addEventListener('keydown', (event) => {
    const typing = event.target instanceof Element && event.target.matches('input:not([type=range]), select, pre');
    const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState('AltGraph');
    if (typing && event.key === 'Escape') /** @type {HTMLElement} */ (event.target).blur();
    if (typing || shortcut || byId('timeline-view').hidden || !Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key](event);
  });
}

/** A click chooses a moment, a drag or a sideways scroll pans, and a pinch zooms. @param {Viewer} viewer */
function bindPointer(viewer) {
  const lanes = byId('lanes');
  let pressed = 0;
  let last = 0;
  lanes.addEventListener('pointerdown', (event) => {
    pressed = last = event.clientX;
    lanes.setPointerCapture(event.pointerId);
  });
  lanes.addEventListener('pointermove', (event) => {
    if (lanes.hasPointerCapture(event.pointerId)) viewer.pan(last - event.clientX);
    last = event.clientX;
  });
  lanes.addEventListener('pointerup', (event) => {
    if (Math.abs(event.clientX - pressed) < 4) viewer.goToPixel(event.clientX - lanes.getBoundingClientRect().left);
  });
  lanes.addEventListener('wheel', (event) => {
    if (event.ctrlKey) viewer.zoom(2 ** (-event.deltaY / 100));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) viewer.pan(event.deltaX);
    else return;
    event.preventDefault();
  }, { passive: false });
}

/** @param {Viewer} viewer */
export function bindControls(viewer) {
  const clicks = {
    back: () => viewer.step(-1),
    forward: () => viewer.step(1),
    'zoom-in': () => viewer.zoom(2),
    'zoom-out': () => viewer.zoom(0.5),
    'zoom-all': () => viewer.zoom(0),
    lower: () => viewer.turn(-1),
    higher: () => viewer.turn(1),
  };
  for (const [id, act] of Object.entries(clicks)) byId(id).addEventListener('click', act);
  byId('scrubber').addEventListener('input', () => viewer.go(Number(field('scrubber').value)));
  byId('partitions').addEventListener('change', () => viewer.choosePartition(viewer.partitions[Number(field('partitions').value)]));
  byId('search').addEventListener('input', () => viewer.showMoment());
  addEventListener('resize', () => viewer.go(viewer.cursor));
  bindKeys(viewer);
  bindPointer(viewer);
}
