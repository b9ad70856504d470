# The check runs every 10 minutes.
start offsets.retention.minutes=60
topic t 1
topic u 1
join a
  g starts a rebalance: a#1 joins
wait 3s
  => (join a) a#1 in generation 1, range, leader a#1, members a#1
sync a a=t/0
  g is stable in generation 1, size 1
  => gets t/0
commit a t/0 1
  => NONE
commit a u/0 1
  => NONE

# While the group has members, only offsets of other topics expire, at the first check after their hour.
skip 69m
skip 1m
  g 1 of its 2 committed offsets expire
offsets
  => t/0=1
skip 24h

# The rest is kept for an hour after the last member has gone, which a new coordinator knows. The group goes with it.
leave a
  g loses a#1: it leaves
  g starts a rebalance: a member left
  g is empty in generation 2
  => NONE
skip 30m
reload
skip 29m
offsets
  => t/0=1
skip 1m
  g 1 of its 1 committed offsets expire
  g is deleted: it has neither members nor offsets
reload
describe
  => Dead
