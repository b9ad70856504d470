start timed
create orders on=1,2,3;2,1,3
  orders/0: replicas [1 2 3] leader 1 isr [1 2 3] epochs 0/0
  orders/1: replicas [2 1 3] leader 2 isr [2 1 3] epochs 0/0

# A silent broker is fenced after 9 s. Until then its next process is refused, so a quick restart still fails over.
silence 1
wait 8.999s
register 1
  => refused

# It leaves every ISR. The leader epoch grows only where it led.
wait 1ms
  broker 1 is fenced: no heartbeat for 9s
  orders/0: replicas [1 2 3] leader 2 isr [2 3] epochs 1/1 (in sync)
  orders/1: replicas [2 1 3] leader 2 isr [2 3] epochs 0/1

# The new process starts fenced, and stays so until it has caught up on metadata. A retry gets the same epoch.
register 1
  => broker epoch 9
register 1 retry
  => broker epoch 9
heartbeat 1 behind
heartbeat 1
  broker 1 is unfenced

# A broker with a failed disk loses its partitions, but is not fenced.
heartbeat 2 disk-failed
  broker 2 reports a failed disk
  orders/0: replicas [1 2 3] leader 3 isr [3] epochs 2/2 (in sync)
  orders/1: replicas [2 1 3] leader 3 isr [3] epochs 1/2 (in sync)
propose orders/0 3,2
  => INELIGIBLE_REPLICA
