import { start, Unmet } from "ksim";

import failover from "./scenario.cjs";

test("a failover", () => failover({ start, Unmet }, (actual, expected) => expect(actual).toStrictEqual(expected)));
