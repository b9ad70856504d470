start
create orders on=1,2,3
  orders/0: replicas [1 2 3] leader 1 isr [1 2 3] epochs 0/0

# Shrinking and expanding leave the leader epoch alone.
propose orders/0 1,2
  orders/0: replicas [1 2 3] leader 1 isr [1 2] epochs 0/1
propose orders/0 1,2,3
  orders/0: replicas [1 2 3] leader 1 isr [1 2 3] epochs 0/2

# The refusals: an old partition epoch, a sender that does not lead or leaves itself out, and an old leader epoch.
propose orders/0 1,2 epoch=1
  => INVALID_UPDATE_VERSION
propose orders/0 1,2 from=2
  => INVALID_REQUEST
propose orders/0 2,3
  => INVALID_REQUEST
crash 1
  broker 1 is fenced: no heartbeat for 9s
  orders/0: replicas [1 2 3] leader 2 isr [2 3] epochs 1/3 (in sync)
propose orders/0 1 from=1 leader-epoch=0
  => FENCED_LEADER_EPOCH

# A fenced broker cannot join, nor one whose fetch came from its earlier process.
propose orders/0 2,3,1
  => INELIGIBLE_REPLICA
boot 1
  => broker epoch 11
  broker 1 is unfenced
propose orders/0 2,3,1 broker-epochs=3,5,1
  => INELIGIBLE_REPLICA
propose orders/0 2,3,1 broker-epochs=3,5,11
  orders/0: replicas [1 2 3] leader 2 isr [2 3 1] epochs 1/4
