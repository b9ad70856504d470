# In transaction version 1 a producer keeps its epoch from one transaction to the next.
start v1
init a
  log a: Empty 1/0
  => NONE, go on as 1/0

# There is nothing to end before the first partition is added.
end a 1/0 commit
  => INVALID_TXN_STATE
end a 1/0 abort
  => INVALID_TXN_STATE

# Adding a partition again writes nothing. A leader may only accept writes to partitions that were added.
add a 1/0 orders/1 orders/0
  log a: Ongoing 1/0 orders/0 orders/1
  => NONE
add a 1/0 orders/0
  => NONE
verify a 1/0 orders/0
  => NONE
verify a 1/0 orders/2
  => TRANSACTION_ABORTABLE

# The answer comes once the decision is replicated, before any marker.
end a 1/0 commit
  log a: PrepareCommit 1/0 orders/0 orders/1
  => NONE, go on as 1/0
  marker in orders/0: commit by 1/0
  marker in orders/1: commit by 1/0
  log a: CompleteCommit 1/0

# A repeat succeeds, and the opposite decision does not.
end a 1/0 commit
  => NONE, go on as 1/0
end a 1/0 abort
  => INVALID_TXN_STATE
verify a 1/0 orders/0
  => TRANSACTION_ABORTABLE

add a 1/0 orders/2
  log a: Ongoing 1/0 orders/2
  => NONE
end a 1/0 abort
  log a: PrepareAbort 1/0 orders/2
  => NONE, go on as 1/0
  marker in orders/2: abort by 1/0
  log a: CompleteAbort 1/0
end a 1/0 commit
  => INVALID_TXN_STATE

# An id that is unknown, or that belongs to another producer id.
add b 1/0 orders/0
  => INVALID_PRODUCER_ID_MAPPING
add a 9/0 orders/0
  => INVALID_PRODUCER_ID_MAPPING
end a 9/0 commit
  => INVALID_PRODUCER_ID_MAPPING
