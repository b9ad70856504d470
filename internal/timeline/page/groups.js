// A running cluster's groups.

import { html } from './dom.js';
import { firstRows, listing, listingRow, patch } from './patch.js';
import { brokerLabel } from './topics.js';
import { counted } from './words.js';
/** @import {GroupStatus, Status} from './endpoint.js' */

/** A sum that left out a partition would pass for the whole. @param {GroupStatus} g */
function totalLag({ offsets }) {
  const known = offsets.length > 0 && offsets.every((o) => o.lag >= 0);
  return known ? `lag ${offsets.reduce((sum, o) => sum + o.lag, 0)}` : 'lag unknown';
}

/** @param {Status} status @param {GroupStatus} g */
function groupCard(status, g) {
  const assigned = (/** @type {Record<string, number[]>} */ topics) => Object.entries(topics).map(([topic, indexes]) => `${topic}/${indexes}`).join(' ');
  return html('section', { class: 'card', 'data-key': g.group },
    html('h2', {}, html('bdi', {}, g.group)),
    html('p', { class: 'quiet' }, `${g.state}, ${counted(g.members.length, 'member')}, coordinator ${brokerLabel(status, g.coordinator)}, ${totalLag(g)}`),
    g.offsets.length > 0 && listing(['Partition', 'Committed', 'Lag'], g.offsets, (o) => listingRow({ 'data-key': `${o.topic}/${o.partition}` },
      [`${o.topic}/${o.partition}`, o.committed < 0 ? 'none' : String(o.committed), o.lag < 0 ? 'unknown: no leader' : String(o.lag)])),
    g.members.length > 0 && listing(['Member', 'Client', 'Assigned'], g.members, (m) => listingRow({ 'data-key': m.id },
      [html('bdi', {}, m.id), html('bdi', {}, m.client_id), assigned(m.assigned)])));
}

/** @param {Status} status */
export function showGroups(status) {
  const { rows, note } = firstRows(status.groups, (g) => groupCard(status, g));
  patch('groups-view', [...rows, note, rows.length === 0 && html('p', { class: 'card quiet' }, 'There is no group yet.')]);
}
