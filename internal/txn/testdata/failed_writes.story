# The coordinator changes its state only once a write is replicated.
start v1
init a
  log a: Empty 1/0
  => NONE, go on as 1/0
writes refused
add a 1/0 orders/0
  => COORDINATOR_NOT_AVAILABLE
describe a
  => Empty 1/0

# While one write waits, the id takes no other change. Other ids are not held up by the coordinator.
writes stall
add a 1/0 orders/0
  log a: Ongoing 1/0 orders/0
add a 1/0 orders/1
  => CONCURRENT_TRANSACTIONS
init a
  => CONCURRENT_TRANSACTIONS
init b
  log b: Empty 2/0
describe a
  => Empty 1/0
writes resume
  => (add a 1/0 orders/0) NONE
  => (init b) NONE, go on as 2/0

# A commit that timed out is still in the log, so the next coordinator carries it out.
writes stall
end a 1/0 commit
  log a: PrepareCommit 1/0 orders/0
writes time-out
  => (end a 1/0 commit) COORDINATOR_NOT_AVAILABLE
describe a
  => Ongoing 1/0 orders/0
reload
  marker in orders/0: commit by 1/0
  log a: CompleteCommit 1/0
end a 1/0 commit
  => NONE, go on as 1/0
