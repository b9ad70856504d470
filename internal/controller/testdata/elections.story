# The order of the assignment decides, and that of the ISR does not.
start
create orders on=1,3,2
  orders/0: replicas [1 3 2] leader 1 isr [1 3 2] epochs 0/0
propose orders/0 1,2,3
  orders/0: replicas [1 3 2] leader 1 isr [1 2 3] epochs 0/1
crash 1
  broker 1 is fenced: no heartbeat for 9s
  orders/0: replicas [1 3 2] leader 3 isr [2 3] epochs 1/2 (in sync)
crash 3
  broker 3 is fenced: no heartbeat for 9s
  orders/0: replicas [1 3 2] leader 2 isr [2] epochs 2/3 (in sync)

# Without ELR the last member stays in the ISR, and nobody else is elected.
crash 2
  broker 2 is fenced: no heartbeat for 9s
  orders/0: replicas [1 3 2] leader -1 isr [2] epochs 3/4
elect orders/0 unclean
  => ELIGIBLE_LEADERS_NOT_AVAILABLE
boot 1
  => broker epoch 12
  broker 1 is unfenced

# It leads again even after a crash, which may have cost it records. The outage has added 2 to the leader epoch.
boot 2
  => broker epoch 14
  broker 2 is unfenced
  orders/0: replicas [1 3 2] leader 2 isr [2] epochs 4/5 (in sync)

# An unclean election on request ignores the topic's setting.
elect orders/0 unclean
  => ELECTION_NOT_NEEDED
crash 2
  broker 2 is fenced: no heartbeat for 9s
  orders/0: replicas [1 3 2] leader -1 isr [2] epochs 5/6
elect orders/0 unclean
  orders/0: replicas [1 3 2] leader 1 isr [1] epochs 6/7 (unclean)
elect orders/1 unclean
  => UNKNOWN_TOPIC_OR_PARTITION
