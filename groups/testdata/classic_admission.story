start group.max.size=2
topic t 2

# From version 4 on, a new member is sent back with an id. Only the second join counts.
join a v=5 protocols=sticky,range
  => MEMBER_ID_REQUIRED a#1
describe
  => classic Empty, generation 0
join a v=5 protocols=sticky,range
  g starts a rebalance: a#1 joins

# A member must share a protocol with all others, and the group must have room.
join b protocols=roundrobin
  => INCONSISTENT_GROUP_PROTOCOL
join b protocols=range,sticky
join c
  => GROUP_MAX_SIZE_REACHED

# The vote is tied, so the name that sorts last wins.
wait 6s
  => (join a v=5 protocols=sticky,range) a#1 in generation 1, sticky, leader a#1, members a#1 b#2
  => (join b protocols=range,sticky) b#2 in generation 1, sticky, leader a#1

# A protocol that one member lacks is out of the vote.
join b protocols=range
  g starts a rebalance: b#2 joins with other metadata
join a v=5 protocols=sticky,range
  => a#1 in generation 2, range, leader a#1, members a#1 b#2
  => (join b protocols=range) b#2 in generation 2, range, leader a#1
