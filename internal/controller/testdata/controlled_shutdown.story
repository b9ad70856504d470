start timed brokers=4
create orders on=1,2,3
  orders/0: replicas [1 2 3] leader 1 isr [1 2 3] epochs 0/0
create single on=1
  single/0: replicas [1] leader 1 isr [1] epochs 0/0

# Leaderships move at once. A partition that nobody else can lead goes offline.
heartbeat 1 shutdown
  broker 1 is shutting down
  orders/0: replicas [1 2 3] leader 2 isr [2 3] epochs 1/1 (in sync)
  single/0: replicas [1] leader -1 isr [1] epochs 1/1

# The broker may exit when all active brokers have seen that.
heartbeat 2
heartbeat 3
heartbeat 1 shutdown
heartbeat 4
heartbeat 1 shutdown
  broker 1 is fenced for its shutdown
  => may exit

# One that leads nothing is fenced straight away.
heartbeat 3 shutdown
  broker 3 is fenced for its shutdown
  orders/0: replicas [1 2 3] leader 2 isr [2] epochs 1/2
  => may exit
