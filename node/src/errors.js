class KsimError extends Error {
  name = "KsimError";
}

class Unmet extends Error {
  name = "Unmet";
}

/**
 * Refuses what is left of an object once its known fields are taken, since a misspelt one would be ignored.
 * @param {object} rest
 * @param {string} owner
 */
function refuseUnknown(rest, owner) {
  const [name] = Object.keys(rest);
  if (name !== undefined) throw new TypeError(`${owner} has no field ${JSON.stringify(name)}`);
}

exports.KsimError = KsimError;
exports.Unmet = Unmet;
exports.refuseUnknown = refuseUnknown;
