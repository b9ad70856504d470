// There is only this CommonJS copy, which ES modules import too, so that each error has one class.
const { start } = require("./cluster.js");
const { KsimError, Unmet } = require("./errors.js");
const { binaryPath } = require("./server.js");

module.exports = { start, binaryPath, KsimError, Unmet };
