start
topic t 2
topic u 1

# Anybody may commit while the group has no members, and then only a member of the present generation.
commit tool t/0 1
  => NONE
join a
  g starts a rebalance: a#1 joins
join b
wait 6s
  => (join a) a#1 in generation 1, range, leader a#1, members a#1 b#2
  => (join b) b#2 in generation 1, range, leader a#1
commit a t/0 2
  => REBALANCE_IN_PROGRESS
sync a a=t/0 b=t/1
  g is stable in generation 1, size 2
  => gets t/0
sync b
  => gets t/1
commit tool t/0 3
  => UNKNOWN_MEMBER_ID
commit a t/0 3 generation=0
  => ILLEGAL_GENERATION
commit a t/0 3
  => NONE

# Who owns a partition is not checked, nor whether an offset goes back.
commit b t/0 2
  => NONE
commit a u/0 9
  => NONE
offsets
  => t/0=2 u/0=9

# A member can still commit while the group collects joins, but not once it has been removed.
leave b
  g loses b#2: it leaves
  g starts a rebalance: a member left
  => NONE
commit a t/0 4
  => NONE
commit b t/1 4
  => UNKNOWN_MEMBER_ID
join a
  => a#1 in generation 2, range, leader a#1, members a#1
sync a a=t/0,1
  g is stable in generation 2, size 1
  => gets t/0,1

# Only offsets that are not in use can be deleted, and only a group without members.
delete-offsets t/0
  => GROUP_SUBSCRIBED_TO_TOPIC
delete-offsets u/0
  => NONE
delete-group
  => NON_EMPTY_GROUP
offsets
  => t/0=4
leave a
  g loses a#1: it leaves
  g starts a rebalance: a member left
  g is empty in generation 3
  => NONE
delete-group
  g is deleted: a client asked for it
  => NONE
reload
describe
  => Dead
offsets
  => none
commit a t/0 5
  => GROUP_ID_NOT_FOUND
commit a t/0 5 v=8
  => ILLEGAL_GENERATION
