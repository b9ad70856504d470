start
topic t 1
commit tool t/0 1
  => NONE

# A commit shows when it is replicated. A stable fetch waits for it.
followers stall
commit tool t/0 2
offsets
  => t/0=1
offsets stable
followers resume
  => (commit tool t/0 2) NONE
  => (offsets stable) t/0=2

# One that timed out is not undone.
followers stall
commit tool t/0 3
followers time-out
  => (commit tool t/0 3) COORDINATOR_NOT_AVAILABLE
followers resume
offsets
  => t/0=3

# Whether one survives a failover depends on the new leader's log.
followers stall
commit tool t/0 4
reload
  => (commit tool t/0 4) NOT_COORDINATOR
offsets
  => t/0=4
followers stall
commit tool t/0 5
reload truncated
  => (commit tool t/0 5) NOT_COORDINATOR
offsets
  => t/0=4

# A topic takes its offsets with it.
delete-topic t
offsets
  => none
