start brokers=5
create orders on=1,2,3
  orders/0: replicas [1 2 3] leader 1 isr [1 2 3] epochs 0/0

# A new order takes effect at once, and does not move the leader.
reassign orders/0 3,2,1
  orders/0: replicas [3 2 1] leader 1 isr [1 2 3] epochs 0/1

# While it runs, the replicas are the target and then those to remove. It ends when all new ones are in sync.
reassign orders/0 4,5,2
  orders/0: replicas [4 5 2 1 3] leader 1 isr [1 2 3] adding [4 5] removing [1 3] epochs 0/2
propose orders/0 1,2,3,4
  orders/0: replicas [4 5 2 1 3] leader 1 isr [1 2 3 4] adding [4 5] removing [1 3] epochs 0/3
propose orders/0 1,2,3,4,5
  orders/0: replicas [4 5 2] leader 4 isr [2 4 5] epochs 1/4 (in sync)
  => NEW_LEADER_ELECTED

# Adding a replica leaves the leader epoch alone. Removing one raises it, even if the leader stays.
reassign orders/0 4,5,2,1
  orders/0: replicas [4 5 2 1] leader 4 isr [2 4 5] adding [1] epochs 1/5
propose orders/0 2,4,5,1
  orders/0: replicas [4 5 2 1] leader 4 isr [2 4 5 1] epochs 1/6
reassign orders/0 4,5,2
  orders/0: replicas [4 5 2] leader 4 isr [2 4 5] epochs 2/7

# A lower replication factor waits until the whole target is in sync.
propose orders/0 4,2
  orders/0: replicas [4 5 2] leader 4 isr [4 2] epochs 2/8
reassign orders/0 4,5
  orders/0: replicas [4 5 2] leader 4 isr [4 2] removing [2] epochs 2/9
propose orders/0 4,2,5
  orders/0: replicas [4 5] leader 4 isr [4 5] epochs 3/10
  => NEW_LEADER_ELECTED

reassign orders/0 4,4
  => INVALID_REPLICA_ASSIGNMENT
reassign orders/0 4,9
  => INVALID_REPLICA_ASSIGNMENT
reassign orders/0 4 keep-factor
  => INVALID_REPLICATION_FACTOR
