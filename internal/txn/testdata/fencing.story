start v1
init a
  log a: Empty 1/0
  => NONE, go on as 1/0
add a 1/0 orders/0
  log a: Ongoing 1/0 orders/0
  => NONE

# A second instance aborts the open transaction in a new epoch, and has to ask again.
init a
  log a: PrepareAbort 1/1 orders/0
  a: the transaction of producer 1 in epoch 0 is aborted: a producer starts anew
  => CONCURRENT_TRANSACTIONS
  marker in orders/0: abort by 1/1
  log a: CompleteAbort 1/1
init a
  log a: Empty 1/2
  => NONE, go on as 1/2

# The first instance is fenced, whatever it asks.
add a 1/0 orders/0
  => PRODUCER_FENCED
verify a 1/0 orders/0
  => PRODUCER_FENCED
end a 1/0 commit
  => PRODUCER_FENCED
init a as=1/0
  => PRODUCER_FENCED

# A producer may raise its own epoch (KIP-360). If it misses the answer, asking again gives the same epoch.
init a as=1/2
  log a: Empty 1/3
  => NONE, go on as 1/3
init a as=1/2
  log a: Empty 1/3
  => NONE, go on as 1/3

# That ends when another instance starts.
init a
  log a: Empty 1/4
  => NONE, go on as 1/4
init a as=1/2
  => PRODUCER_FENCED
init a as=9/4
  => PRODUCER_FENCED
