start group.initial.rebalance.delay.ms=0
topic t 2
join a session=5m
  g starts a rebalance: a#1 joins
wait 1ms
  => (join a session=5m) a#1 in generation 1, range, leader a#1, members a#1
join b
  g starts a rebalance: b#2 joins
join a session=5m
  => a#1 in generation 2, range, leader a#1, members a#1 b#2
  => (join b) b#2 in generation 2, range, leader a#1
sync a a=t/0 b=t/1
  g is stable in generation 2, size 2
  => gets t/0
sync b
  => gets t/1

# Skipped time does not count against a real client. A heartbeat starts its session anew.
skip 1h
wait 44s
heartbeat b
  => NONE
wait 44.999s
wait 1ms
  g loses b#2: its session timed out
  g starts a rebalance: a member was removed
heartbeat b
  => UNKNOWN_MEMBER_ID

# A member that is alive but does not join has the rebalance timeout. One whose join is held needs no heartbeat.
join c
heartbeat a
  => REBALANCE_IN_PROGRESS
wait 59.999s
wait 1ms
  g loses a#1: it did not join within the rebalance timeout
  => (join c) c#3 in generation 3, range, leader c#3, members c#3

# So has one that heartbeats but does not sync.
wait 30s
heartbeat c
  => NONE
wait 29.999s
wait 1ms
  g loses c#3: it did not sync within the rebalance timeout
  g starts a rebalance: a member was removed
  g is empty in generation 4
