# An assignment counts only once it is committed.
start
topic t 2
join a
  g starts a rebalance: a#1 joins
join b
wait 6s
  => (join a) a#1 in generation 1, range, leader a#1, members a#1 b#2
  => (join b) b#2 in generation 1, range, leader a#1
followers stall
sync b
sync a a=t/0 b=t/1
describe
  => classic CompletingRebalance, generation 1 range
  a#1 has none, and leads
  b#2 has none
followers resume
  g is stable in generation 1, size 2
  => (sync a a=t/0 b=t/1) gets t/0
  => (sync b) gets t/1

# If that takes too long, nobody gets it, and the group starts over.
join a
  g starts a rebalance: its leader a#1 joins again
join b
  => (join a) a#1 in generation 2, range, leader a#1, members a#1 b#2
  => b#2 in generation 2, range, leader a#1
followers stall
sync b
sync a a=t/1 b=t/0
followers time-out
  => (sync a a=t/1 b=t/0) COORDINATOR_NOT_AVAILABLE
  => (sync b) COORDINATOR_NOT_AVAILABLE
  g starts a rebalance: its assignment was not committed (COORDINATOR_NOT_AVAILABLE)
describe
  => classic PreparingRebalance, generation 2 range
  a#1 has none, and leads
  b#2 has none
