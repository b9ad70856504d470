# A controller is rebuilt from its durable state alone.
start timed min.insync.replicas=2
elr 1
create a.b on=1,2,3
  a.b/0: replicas [1 2 3] leader 1 isr [1 2 3] epochs 0/0
producer-ids
  => from 0
crash 1
  broker 1 is fenced: no heartbeat for 9s
  a.b/0: replicas [1 2 3] leader 2 isr [2 3] epochs 1/1 (in sync)
boot 1
  => broker epoch 10
  broker 1 is unfenced
propose a.b/0 2,3,1
  a.b/0: replicas [1 2 3] leader 2 isr [2 3 1] epochs 1/2
silence 3
wait 8s
restart-controller

# It knows the registrations, the names, the producer ids that are given out, and where the next topic starts.
register 1 retry
  => broker epoch 10
register 2
  => refused
create a_b
  => INVALID_TOPIC_EXCEPTION
producer-ids
  => from 1000
create next
  next/0: replicas [2] leader 2 isr [2] epochs 0/0

# Sessions are running state: the silent broker gets a whole new one.
wait 8.999s
wait 1ms
  broker 3 is fenced: no heartbeat for 9s
  a.b/0: replicas [1 2 3] leader 2 isr [2 1] epochs 1/3

# So are the periodic checks. They start anew, and need no change to wake them.
restart-controller
wait 299s
wait 1s
  a.b/0: replicas [1 2 3] leader 1 isr [2 1] epochs 2/4 (in sync)

# The feature that was turned on still holds.
propose a.b/0 1
  a.b/0: replicas [1 2 3] leader 1 isr [1] elr [2] epochs 2/5
