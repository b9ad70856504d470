start
topic t 2
join a static=one v=9
  g starts a rebalance: one#1 joins
join b static=two v=9
wait 6s
  => (join a static=one v=9) one#1 in generation 1, range, leader one#1, members one#1 two#2
  => (join b static=two v=9) two#2 in generation 1, range, leader one#1
sync a a=t/0 b=t/1
  g is stable in generation 1, size 2
  => gets t/0
sync b
  => gets t/1

# A restarted client takes its predecessor's place and partitions, without a rebalance. The predecessor is fenced.
join b2 static=two v=9
  g two#3 takes the place of two#2
  => two#3 in generation 1, range, leader one#1
sync b2
  => gets t/1
heartbeat a
  => NONE
heartbeat b
  => FENCED_INSTANCE_ID
commit b t/1 5
  => FENCED_INSTANCE_ID

# A restarted leader is told to keep the assignment. Before version 9 it is told that the old id leads.
join a2 static=one v=9
  g one#4 takes the place of one#1
  => one#4 in generation 1, range, leader one#4, members one#4 two#3, must not assign
join a3 static=one v=5
  g one#5 takes the place of one#4
  => one#5 in generation 1, range, leader one#4
sync a3
  => gets t/0

# A static member whose session lasts stays in a generation that it did not join, until it has missed the sync too.
join b3 static=two v=9 session=5m
  g two#6 takes the place of two#3
  => two#6 in generation 1, range, leader one#5
join a3 v=5
  g starts a rebalance: its leader one#5 joins again
wait 59.999s
wait 1ms
  => (join a3 v=5) one#5 in generation 2, range, leader one#5, members one#5 two#6
sync a3 a3=t/0 b3=t/1
  g is stable in generation 2, size 2
  => gets t/0
wait 40s
heartbeat a3
  => NONE
wait 19.999s
wait 1ms
  g loses two#6: it did not sync within the rebalance timeout
  g starts a rebalance: a member was removed
