// The control endpoint's client. Unlike fetch, node:http has no time limit that a long step could reach.
const http = require("node:http");

const { KsimError, Unmet } = require("./errors.js");

const OK = 200;
const EXPECTATION_FAILED = 417;

class Control {
  #server;
  #url;

  /**
   * @param {import("./server.js").Server} server
   * @param {string} url
   */
  constructor(server, url) {
    this.#server = server;
    this.#url = url;
  }

  /**
   * Gives a whole answer. A request with a body is a POST.
   * @param {string} path
   * @param {string} [body]
   * @returns {Promise<Buffer>}
   */
  async call(path, body) {
    return this.#whole(await this.#send(path, body));
  }

  /**
   * Gives the lines of an answer as they arrive. Leaving the loop ends the request.
   * @param {string} path
   * @returns {AsyncGenerator<string>}
   */
  async *lines(path) {
    const response = await this.#send(path);
    let unfinished = "";
    try {
      for await (const chunk of response.setEncoding("utf8")) {
        const lines = chunk.split("\n");
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop();
        yield* lines;
      }
    } catch (error) {
      throw this.#noAnswer(error);
    }
  }

  /**
   * @param {string} path
   * @param {string} [body]
   * @returns {Promise<http.IncomingMessage>}
   */
  async #send(path, body) {
    const server = this.#server;
    // Its port may be another cluster's by now.
    if (server.end) throw new KsimError(`the cluster has ended with ${server.end}\n${server.log()}`.trim());
    /** @type {http.IncomingMessage} */
    const response = await new Promise((resolve, reject) => {
      // An agent of its own takes no proxy, and leaves no socket open for a test runner to report.
      const options = { method: body === undefined ? "GET" : "POST", agent: new http.Agent() };
      http.request(this.#url + path, options, resolve).on("error", reject).end(body);
    }).catch((error) => Promise.reject(this.#noAnswer(error)));
    if (response.statusCode === OK) return response;
    const reason = (await this.#whole(response)).toString().trim();
    throw response.statusCode === EXPECTATION_FAILED ? new Unmet(reason) : new KsimError(reason);
  }

  /**
   * @param {http.IncomingMessage} response
   * @returns {Promise<Buffer>}
   */
  async #whole(response) {
    try {
      return Buffer.concat(await response.toArray());
    } catch (error) {
      throw this.#noAnswer(error);
    }
  }

  /**
   * @param {unknown} cause
   * @returns {KsimError}
   */
  #noAnswer(cause) {
    return new KsimError(`the cluster did not answer: ${cause}\n${this.#server.log()}`.trim(), { cause });
  }
}

exports.Control = Control;
