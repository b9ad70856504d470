# If every eligible replica has crashed, the last leader is elected, although unclean election is off.
start elr min.insync.replicas=2
create orders on=1,2
  orders/0: replicas [1 2] leader 1 isr [1 2] epochs 0/0
crash 1
  broker 1 is fenced: no heartbeat for 9s
  orders/0: replicas [1 2] leader 2 isr [2] elr [1] epochs 1/1 (in sync)
crash 2
  broker 2 is fenced: no heartbeat for 9s
  orders/0: replicas [1 2] leader -1 isr [] elr [1 2] last leader 2 epochs 2/2
boot 1
  orders/0: replicas [1 2] leader -1 isr [] elr [2] last leader 2 epochs 2/3
  => broker epoch 10
  broker 1 is unfenced
register 2
  orders/0: replicas [1 2] leader -1 isr [] last leader 2 epochs 2/4
  => broker epoch 12
heartbeat 2
  broker 2 is unfenced
  orders/0: replicas [1 2] leader 2 isr [2] epochs 3/5 (last known leader)
