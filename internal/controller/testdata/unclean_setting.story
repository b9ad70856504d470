start timed
create lax on=1,2 unclean.leader.election.enable=true
  lax/0: replicas [1 2] leader 1 isr [1 2] epochs 0/0
create strict on=1,2
  strict/0: replicas [1 2] leader 1 isr [1 2] epochs 0/0
propose lax/0 1
  lax/0: replicas [1 2] leader 1 isr [1] epochs 0/1
propose strict/0 1
  strict/0: replicas [1 2] leader 1 isr [1] epochs 0/1
crash 1
  broker 1 is fenced: no heartbeat for 9s
  lax/0: replicas [1 2] leader 2 isr [2] epochs 1/2 (unclean)
  strict/0: replicas [1 2] leader -1 isr [1] epochs 1/2

# Turning the setting on for a partition that is offline elects nobody until the check, every 5 minutes.
set strict unclean.leader.election.enable=true
wait 4m50s
wait 1s
  strict/0: replicas [1 2] leader 2 isr [2] epochs 2/3 (unclean)
