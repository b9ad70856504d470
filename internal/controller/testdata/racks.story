# No rack gets a second replica of a partition before all have one.
start brokers=4 racks=a,a,b,b
create orders partitions=4 factor=2
  orders/0: replicas [1 3] leader 1 isr [1 3] epochs 0/0
  orders/1: replicas [2 3] leader 2 isr [2 3] epochs 0/0
  orders/2: replicas [3 1] leader 3 isr [3 1] epochs 0/0
  orders/3: replicas [4 1] leader 4 isr [4 1] epochs 0/0
