start timed
create orders on=1,2;1,3;1,2
  orders/0: replicas [1 2] leader 1 isr [1 2] epochs 0/0
  orders/1: replicas [1 3] leader 1 isr [1 3] epochs 0/0
  orders/2: replicas [1 2] leader 1 isr [1 2] epochs 0/0
elect orders/0 preferred
  => ELECTION_NOT_NEEDED
crash 1
  broker 1 is fenced: no heartbeat for 9s
  orders/0: replicas [1 2] leader 2 isr [2] epochs 1/1 (in sync)
  orders/1: replicas [1 3] leader 3 isr [3] epochs 1/1 (in sync)
  orders/2: replicas [1 2] leader 2 isr [2] epochs 1/1 (in sync)
boot 1
  => broker epoch 9
  broker 1 is unfenced

# The first replica gets its partitions back only once it is in sync: on request, or at the check every 300 s.
elect orders/0 preferred
  => PREFERRED_LEADER_NOT_AVAILABLE
propose orders/0 2,1
  orders/0: replicas [1 2] leader 2 isr [2 1] epochs 1/2
propose orders/1 3,1
  orders/1: replicas [1 3] leader 3 isr [3 1] epochs 1/2
elect orders/0 preferred
  orders/0: replicas [1 2] leader 1 isr [2 1] epochs 2/3 (in sync)
wait 290s
wait 1s
  orders/1: replicas [1 3] leader 1 isr [3 1] epochs 2/3 (in sync)
