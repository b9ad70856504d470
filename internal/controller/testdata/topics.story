# Each partition, and each topic, starts one broker further on.
start
create a.b partitions=2 factor=3
  a.b/0: replicas [1 2 3] leader 1 isr [1 2 3] epochs 0/0
  a.b/1: replicas [2 3 1] leader 2 isr [2 3 1] epochs 0/0
create c factor=2
  c/0: replicas [2 3] leader 2 isr [2 3] epochs 0/0
grow c 3
  c/1: replicas [3 1] leader 3 isr [3 1] epochs 0/0
  c/2: replicas [1 2] leader 1 isr [1 2] epochs 0/0
grow c 3
  => INVALID_PARTITIONS

# The name is checked first, then the settings, the replication factor and the partitions.
create a.b factor=9
  => TOPIC_ALREADY_EXISTS
create a_b
  => INVALID_TOPIC_EXCEPTION
create d factor=0 no.such.setting=1
  => INVALID_CONFIG
create d factor=0 partitions=0
  => INVALID_REPLICATION_FACTOR
create d partitions=0
  => INVALID_PARTITIONS
create d factor=4
  => INVALID_REPLICATION_FACTOR
delete a.b
create a_b
  a_b/0: replicas [3] leader 3 isr [3] epochs 0/0

# A fenced broker counts as a place for a replica, but is not in the first ISR.
crash 3
  broker 3 is fenced: no heartbeat for 9s
  a_b/0: replicas [3] leader -1 isr [3] epochs 1/1
  c/0: replicas [2 3] leader 2 isr [2] epochs 0/1
  c/1: replicas [3 1] leader 1 isr [1] epochs 1/1 (in sync)
create e factor=3
  e/0: replicas [2 1 3] leader 2 isr [2 1] epochs 0/0
create f on=3,1
  f/0: replicas [3 1] leader 1 isr [1] epochs 0/0
create g on=3
  => INVALID_REPLICA_ASSIGNMENT
