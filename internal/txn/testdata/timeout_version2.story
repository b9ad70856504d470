start v2
init a timeout=15s
  log a: Empty 1/0
  => NONE, go on as 1/0
add a 1/0 orders/0
  log a: Ongoing 1/0 orders/0
  => NONE
wait 20s
  log a: PrepareAbort 1/1 orders/0
  a: the transaction of producer 1 in epoch 0 is aborted: it took longer than its timeout of 15s
  marker in orders/0: abort by 1/1
  log a: CompleteAbort 1/1

# To the coordinator the producer's abort looks like a repeat, so the producer can go on.
end a 1/0 commit
  => INVALID_TXN_STATE
end a 1/0 abort
  => NONE, go on as 1/1

# It can also recover by asking for an epoch with its old one.
add a 1/1 orders/0
  log a: Ongoing 1/1 orders/0
  => NONE
expire a
  log a: PrepareAbort 1/2 orders/0
  a: the transaction of producer 1 in epoch 1 is aborted: a step asked for it
  => NONE
  marker in orders/0: abort by 1/2
  log a: CompleteAbort 1/2
init a as=1/1
  log a: Empty 1/2
  => NONE, go on as 1/2
expire a
  => INVALID_TXN_STATE
