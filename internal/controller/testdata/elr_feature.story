start min.insync.replicas=2
create orders on=1,2,3
  orders/0: replicas [1 2 3] leader 1 isr [1 2 3] epochs 0/0
propose orders/0 1
  orders/0: replicas [1 2 3] leader 1 isr [1] epochs 0/1
propose orders/0 1,2,3
  orders/0: replicas [1 2 3] leader 1 isr [1 2 3] epochs 0/2
elr 1
propose orders/0 1
  orders/0: replicas [1 2 3] leader 1 isr [1] elr [2 3] epochs 0/3

# An unregistered broker is not eligible, and stays a replica.
unregister 3
  broker 3 is unregistered
  orders/0: replicas [1 2 3] leader 1 isr [1] elr [2] epochs 0/4

# After the feature is turned off, the next change drops the list.
elr 0
crash 1
  broker 1 is fenced: no heartbeat for 9s
  orders/0: replicas [1 2 3] leader -1 isr [1] epochs 1/5
