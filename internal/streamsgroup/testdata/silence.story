topic in 2
subtopology x reads=in
beat a
  g enters epoch 2: a joins
  g is stable in epoch 2, size 1
  => epoch 2, active x/0,1, standby none

# A real client cannot speak in skipped time.
skip 1h
describe
  => streams Stable, epoch 2
  a reads [{in 0} {in 1}]

# Heartbeats do not save a member that keeps what it must give up.
beat b
  g enters epoch 3: b joins
  => epoch 3, active none, standby none
beat a
  => epoch 2, active x/0, standby none
wait 29s
stonewall a
  => epoch 2
beat b
  => epoch 3
wait 1s
  g loses a: it did not give up its tasks within the rebalance timeout
  g enters epoch 4: a member was removed
beat a
  => UNKNOWN_MEMBER_ID
beat b
  g is stable in epoch 4, size 1
  => epoch 4, active x/0,1, standby none
wait 45s
  g loses b: its session timed out
  g enters epoch 5: a member was removed

# A static member's place is kept until its session ends.
beat c static=i
  g enters epoch 6: c joins
  g is stable in epoch 6, size 1
  => epoch 6, active x/0,1, standby none
beat c static=i epoch=-2
  g keeps the place of c, which leaves
  => epoch -2
wait 44s
beat d static=i process=c
  g d takes the place of c
  g is stable in epoch 6, size 1
  => epoch 6, active x/0,1, standby none
beat e
  g enters epoch 7: e joins
  => epoch 7, active none, standby none
disconnect d
expire-clients
  g loses d: its client has disconnected
  g enters epoch 8: a member was removed

# A group without members or offsets is forgotten.
beat e epoch=-1
  g loses e: it leaves
  g enters epoch 9: a member was removed
  => epoch -1
skip 10m
  g is deleted: it has neither members nor offsets
describe
  => Dead
