import { createRequire } from "node:module";

import { start, Unmet } from "ksim";
import { expect, test, vi } from "vitest";

import failover from "./scenario.cjs";

const same = (actual, expected) => expect(actual).toStrictEqual(expected);

test("a failover", () => failover({ start, Unmet }, same));

test("a failover with require, under fake timers", async () => {
  vi.useFakeTimers();
  await failover(createRequire(import.meta.url)("ksim"), same).finally(vi.useRealTimers);
});
