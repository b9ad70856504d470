// Makes the README's picture of a lost record.

import { launch, pageOf } from './harness.js';

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
await page.goto(pageOf(0, 'run', '--example', 'acks-1'));
const logs = await page.locator('section:has(#logs)').boundingBox();
await page.screenshot({ path: process.argv[2], clip: { x: 0, y: 0, width: 1280, height: (logs?.y ?? 0) + (logs?.height ?? 0) + 9 } });
await browser.close();
