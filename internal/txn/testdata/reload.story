start v2
init a
  log a: Empty 1/0
  => NONE, go on as 1/0
init b
  log b: Empty 2/0
  => NONE, go on as 2/0
add a 1/0 orders/0
  log a: Ongoing 1/0 orders/0
  => NONE
add b 2/0 orders/1 orders/2
  log b: Ongoing 2/0 orders/1 orders/2
  => NONE
markers stall
end b 2/0 commit
  log b: PrepareCommit 2/1 orders/1 orders/2
  => NONE, go on as 2/1
markers reach orders/1
  marker in orders/1: commit by 2/1

# The new coordinator does not know which markers are in, so it sends them all. An open transaction stays open.
reload
  marker in orders/1: commit by 2/1
  marker in orders/2: commit by 2/1
  log b: CompleteCommit 2/1
end b 2/0 commit
  => NONE, go on as 2/1
verify a 1/0 orders/0
  => NONE

# A request that waits is sent to the new coordinator, which has read its record all the same.
writes stall
add a 1/0 orders/3
  log a: Ongoing 1/0 orders/0 orders/3
reload
  => (add a 1/0 orders/3) NOT_COORDINATOR
describe a
  => Ongoing 1/0 orders/0 orders/3

# The timeout still counts from the start of the transaction.
wait 50s
reload
wait 10s
wait 10s
  log a: PrepareAbort 1/1 orders/0 orders/3
  a: the transaction of producer 1 in epoch 0 is aborted: it took longer than its timeout of 1m0s
  marker in orders/0: abort by 1/1
  marker in orders/3: abort by 1/1
  log a: CompleteAbort 1/1
