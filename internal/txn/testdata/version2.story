# In transaction version 2 (KIP-890) every end raises the epoch, and the markers carry the new one.
start v2
init a
  log a: Empty 1/0
  => NONE, go on as 1/0
add a 1/0 orders/0
  log a: Ongoing 1/0 orders/0
  => NONE
end a 1/0 commit
  log a: PrepareCommit 1/1 orders/0
  => NONE, go on as 1/1
  marker in orders/0: commit by 1/1
  log a: CompleteCommit 1/1

# A repeat in the old epoch succeeds without a second bump, and the opposite decision does not.
end a 1/0 commit
  => NONE, go on as 1/1
end a 1/0 abort
  => INVALID_TXN_STATE

# A late write of the finished transaction cannot start another.
add a 1/0 orders/0
  => PRODUCER_FENCED

# With nothing open a commit fails, but an abort succeeds and raises the epoch.
end a 1/1 commit
  => INVALID_TXN_STATE
end a 1/1 abort
  log a: PrepareAbort 1/2
  => NONE, go on as 1/2
  log a: CompleteAbort 1/2

# Only the epoch just before the present one can be a repeat.
end a 1/0 abort
  => PRODUCER_FENCED

# An older client on the same cluster keeps its epoch.
init old
  log old: Empty 2/0
  => NONE, go on as 2/0
add old 2/0 v1 orders/0
  log old: Ongoing 2/0 orders/0
  => NONE
end old 2/0 commit v1
  log old: PrepareCommit 2/0 orders/0
  => NONE, go on as 2/0
  marker in orders/0: commit by 2/0
  log old: CompleteCommit 2/0
