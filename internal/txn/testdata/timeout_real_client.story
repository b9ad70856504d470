# Skipped time does not count against a real client, which had no chance to act in it.
start v2
init a timeout=15s
  log a: Empty 1/0
  => NONE, go on as 1/0
add a 1/0 real orders/0
  log a: Ongoing 1/0 orders/0
  => NONE
skip 1h
wait 10s

# A new coordinator knows how much of the timeout is left.
reload
skip 1h
describe a
  => Ongoing 1/0 orders/0
wait 10s
  log a: PrepareAbort 1/1 orders/0
  a: the transaction of producer 1 in epoch 0 is aborted: it took longer than its timeout of 15s
  marker in orders/0: abort by 1/1
  log a: CompleteAbort 1/1
