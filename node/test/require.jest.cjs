const ksim = require("ksim");

const failover = require("./scenario.cjs");

test("a failover", () => failover(ksim, (actual, expected) => expect(actual).toStrictEqual(expected)));

test("a failover under fake timers", async () => {
  jest.useFakeTimers();
  await failover(ksim, (actual, expected) => expect(actual).toStrictEqual(expected)).finally(jest.useRealTimers);
});
