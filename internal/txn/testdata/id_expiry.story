# An id is forgotten when it has been idle for too long. The check runs every hour.
start v2 transactional.id.expiration.ms=5400000
init idle
  log idle: Empty 1/0
  => NONE, go on as 1/0
init busy timeout=10h
  log busy: Empty 2/0
  => NONE, go on as 2/0
add busy 2/0 orders/0
  log busy: Ongoing 2/0 orders/0
  => NONE
wait 1h59m
wait 1m
  log: a tombstone
  idle: the transactional id expires
describe busy
  => Ongoing 2/0 orders/0
add idle 1/0 orders/0
  => INVALID_PRODUCER_ID_MAPPING

# The tombstone holds after a reload, and the id starts anew under another producer id.
reload
describe idle
  => unknown
init idle as=1/0
  log idle: Empty 3/0
  => NONE, go on as 3/0
