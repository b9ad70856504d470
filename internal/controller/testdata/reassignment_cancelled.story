start
create orders on=1
  orders/0: replicas [1] leader 1 isr [1] epochs 0/0
reassign orders/0 cancel
  => NO_REASSIGNMENT_IN_PROGRESS

# Cancelling drops the new replicas, even one that is in sync.
reassign orders/0 2,3
  orders/0: replicas [2 3 1] leader 1 isr [1] adding [2 3] removing [1] epochs 0/1
propose orders/0 1,2
  orders/0: replicas [2 3 1] leader 1 isr [1 2] adding [2 3] removing [1] epochs 0/2
reassign orders/0 cancel
  orders/0: replicas [1] leader 1 isr [1] epochs 1/3

# If only new replicas are in sync, going back would lose records.
reassign orders/0 2,3
  orders/0: replicas [2 3 1] leader 1 isr [1] adding [2 3] removing [1] epochs 1/4
propose orders/0 1,2
  orders/0: replicas [2 3 1] leader 1 isr [1 2] adding [2 3] removing [1] epochs 1/5
crash 1
  broker 1 is fenced: no heartbeat for 9s
  orders/0: replicas [2 3 1] leader 2 isr [2] adding [2 3] removing [1] epochs 2/6 (in sync)
boot 1
  => broker epoch 14
  broker 1 is unfenced
reassign orders/0 cancel
  => INVALID_REPLICA_ASSIGNMENT
set orders unclean.leader.election.enable=true
reassign orders/0 cancel
  orders/0: replicas [1] leader 1 isr [1] epochs 3/7 (unclean)
