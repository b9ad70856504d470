# Eligible leader replicas (KIP-966). Only those that leave on the way below min ISR hold every committed record.
start elr min.insync.replicas=2
create orders on=1,2,3
  orders/0: replicas [1 2 3] leader 1 isr [1 2 3] epochs 0/0
propose orders/0 1
  orders/0: replicas [1 2 3] leader 1 isr [1] elr [2 3] epochs 0/1
propose orders/0 1,2,3
  orders/0: replicas [1 2 3] leader 1 isr [1 2 3] epochs 0/2
propose orders/0 1,2
  orders/0: replicas [1 2 3] leader 1 isr [1 2] epochs 0/3
propose orders/0 1
  orders/0: replicas [1 2 3] leader 1 isr [1] elr [2] epochs 0/4

# Fenced brokers stay eligible, and the ISR can be empty.
heartbeat 2 shutdown
  broker 2 is fenced for its shutdown
  => may exit
crash 1
  broker 1 is fenced: no heartbeat for 9s
  orders/0: replicas [1 2 3] leader -1 isr [] elr [1 2] last leader 1 epochs 1/5

# The last leader is back, but from a crash. The partition waits for the eligible replica.
boot 1
  orders/0: replicas [1 2 3] leader -1 isr [] elr [2] last leader 1 epochs 1/6
  => broker epoch 14
  broker 1 is unfenced
boot 2 clean
  => broker epoch 16
  broker 2 is unfenced
  orders/0: replicas [1 2 3] leader 2 isr [2] epochs 2/7 (eligible)

# The ELR is emptied when the ISR is back at its minimum, and when that minimum changes.
propose orders/0 2,3
  orders/0: replicas [1 2 3] leader 2 isr [2 3] epochs 2/8
propose orders/0 2
  orders/0: replicas [1 2 3] leader 2 isr [2] elr [3] epochs 2/9
set orders min.insync.replicas=3
  orders/0: replicas [1 2 3] leader 2 isr [2] epochs 2/10
