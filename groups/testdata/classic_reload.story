start
topic t 2
join a
  g starts a rebalance: a#1 joins
join b
wait 6s
  => (join a) a#1 in generation 1, range, leader a#1, members a#1 b#2
  => (join b) b#2 in generation 1, range, leader a#1
sync a a=t/0 b=t/1
  g is stable in generation 1, size 2
  => gets t/0
sync b
  => gets t/1
commit a t/0 7
  => NONE

# A new coordinator knows the members, their generation and their offsets. Each gets a whole session.
wait 44s
reload
describe
  => classic Stable, generation 1 range
  a#1 has t/0, and leads
  b#2 has t/1
offsets
  => t/0=7
wait 44s
heartbeat a
  => NONE
heartbeat b
  => NONE

# A rebalance under way is not stored. Held requests are sent away, and the last generation stands.
join c
  g starts a rebalance: c#3 joins
reload compacted
  => (join c) NOT_COORDINATOR c#3
describe
  => classic Stable, generation 1 range
  a#1 has t/0, and leads
  b#2 has t/1
heartbeat a
  => NONE

# A new leader that lacks an assignment is a generation behind its members.
join a
  g starts a rebalance: its leader a#1 joins again
join b
  => (join a) a#1 in generation 2, range, leader a#1, members a#1 b#2
  => b#2 in generation 2, range, leader a#1
followers stall
sync a a=t/1 b=t/0
reload truncated
  => (sync a a=t/1 b=t/0) NOT_COORDINATOR
heartbeat a
  => ILLEGAL_GENERATION
describe
  => classic Stable, generation 1 range
  a#1 has t/0, and leads
  b#2 has t/1
