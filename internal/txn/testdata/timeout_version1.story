# The coordinator looks for transactions that are too old every 10 s. Their age counts from the first partition.
start v1
init a timeout=15s
  log a: Empty 1/0
  => NONE, go on as 1/0
wait 1m
add a 1/0 orders/0
  log a: Ongoing 1/0 orders/0
  => NONE
wait 14s
add a 1/0 orders/1
  log a: Ongoing 1/0 orders/0 orders/1
  => NONE

# It is too old after 15 s, but stays open until the check at 20 s.
wait 5s
wait 1s
  log a: PrepareAbort 1/1 orders/0 orders/1
  a: the transaction of producer 1 in epoch 0 is aborted: it took longer than its timeout of 15s
  marker in orders/0: abort by 1/1
  marker in orders/1: abort by 1/1
  log a: CompleteAbort 1/1

# Its producer is fenced as if another instance had started, and cannot recover with its old epoch.
end a 1/0 commit
  => PRODUCER_FENCED
end a 1/0 abort
  => PRODUCER_FENCED
init a as=1/0
  => PRODUCER_FENCED
