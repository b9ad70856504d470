start group.consumer.assignment.interval.ms=0
topic t 2
join a
  g starts a rebalance: a#1 joins
wait 3s
  => (join a) a#1 in generation 1, range, leader a#1, members a#1
sync a a=t/0,1
  g is stable in generation 1, size 1
  => gets t/0,1
commit a t/0 3
  => NONE

# The first member of the consumer protocol converts the group. The generation becomes the epoch.
beat b
  g turns to the consumer protocol
  g enters epoch 2: b joins
  => epoch 2, may have none
describe
  => consumer Reconciling, generation 2 uniform
  a#1 has t/0,1
  b has none

# A classic member is called back by its heartbeat, and gives its partitions up by joining.
heartbeat a
  => REBALANCE_IN_PROGRESS
join a
  => a#1 in generation 2, range
sync a
  => gets t/0
beat b
  g is stable in epoch 2, size 2
  => epoch 2, may have t/1
describe
  => consumer Stable, generation 2 uniform
  a#1 has t/0
  b has t/1

# When the last of them has left, the group is classic again, and rebalances. Its offsets stay.
beat b epoch=-1
  g loses b: it leaves
  g turns to the classic protocol
  g starts a rebalance: its last member of the consumer protocol is gone
  => epoch -1
heartbeat a
  => REBALANCE_IN_PROGRESS
join a
  => a#1 in generation 3, range, leader a#1, members a#1
sync a a=t/0,1
  g is stable in generation 3, size 1
  => gets t/0,1
reload compacted
describe
  => classic Stable, generation 3 range
  a#1 has t/0,1, and leads
offsets
  => t/0=3
