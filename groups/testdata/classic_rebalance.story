# The first rebalance waits 3 s for more members, and again as long if one came.
start
topic t 4
join a
  g starts a rebalance: a#1 joins
wait 2s
join b
wait 3.999s
wait 1ms
  => (join a) a#1 in generation 1, range, leader a#1, members a#1 b#2
  => (join b) b#2 in generation 1, range, leader a#1

# A follower's sync is held until the leader has sent the assignment.
sync b
describe
  => classic CompletingRebalance, generation 1 range
  a#1 has none, and leads
  b#2 has none
sync a a=t/0,1 b=t/2,3
  g is stable in generation 1, size 2
  => gets t/0,1
  => (sync b) gets t/2,3
heartbeat b
  => NONE

# A newcomer starts the next rebalance. The others learn of it by their heartbeats, and it ends with the last join.
join c
  g starts a rebalance: c#3 joins
heartbeat a
  => REBALANCE_IN_PROGRESS
sync a
  => REBALANCE_IN_PROGRESS
join a
join b
  => (join a) a#1 in generation 2, range, leader a#1, members a#1 b#2 c#3
  => b#2 in generation 2, range, leader a#1
  => (join c) c#3 in generation 2, range, leader a#1
heartbeat c generation=1
  => ILLEGAL_GENERATION
sync a a=t/0 b=t/1 c=t/2,3
  g is stable in generation 2, size 3
  => gets t/0
sync c
  => gets t/2,3
sync b
  => gets t/1

# A follower that joins again unchanged only gets its answer again. The leader, or a new subscription, rebalances.
join b
  => b#2 in generation 2, range, leader a#1
join b topics=t,u
  g starts a rebalance: b#2 joins with other metadata
join c
join a
  => a#1 in generation 3, range, leader a#1, members a#1 b#2 c#3
  => (join b topics=t,u) b#2 in generation 3, range, leader a#1
  => (join c) c#3 in generation 3, range, leader a#1
sync a a=t/0 b=t/1 c=t/2,3
  g is stable in generation 3, size 3
  => gets t/0
join a
  g starts a rebalance: its leader a#1 joins again

# When the leader leaves, the oldest member leads.
leave a
  g loses a#1: it leaves
  => (join a) UNKNOWN_MEMBER_ID
  => NONE
join c
join b topics=t,u
  => b#2 in generation 4, range, leader b#2, members b#2 c#3
  => (join c) c#3 in generation 4, range, leader b#2
leave b
  g loses b#2: it leaves
  g starts a rebalance: a member left
  => NONE
leave c
  g loses c#3: it leaves
  g is empty in generation 5
  => NONE
leave c
  => UNKNOWN_MEMBER_ID
describe
  => classic Empty, generation 5
