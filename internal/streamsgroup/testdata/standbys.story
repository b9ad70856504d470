set num.standby.replicas=1
topic in 2
topic log 2
subtopology x reads=in changelog=log
beat a
  g enters epoch 2: a joins
  g is stable in epoch 2, size 1
  => epoch 2, active x/0,1, standby none

# The task that moves stays behind as a standby. Its new owner waits until the old one has stopped it.
beat b
  g enters epoch 3: b joins
  => epoch 3, active none, standby x/0
beat a
  => epoch 2, active x/0, standby x/1
beat b
  => epoch 3
beat a
  => epoch 3
beat b
  g is stable in epoch 3, size 2
  => epoch 3, active x/1, standby x/0
describe
  => streams Stable, epoch 3
  a reads [{in 0}]
  b reads [{in 1}]

# A standby takes over, without giving up its state first.
beat a epoch=-1
  g loses a: it leaves
  g enters epoch 4: a member was removed
  => epoch -1
beat b
  g is stable in epoch 4, size 1
  => epoch 4, active x/0,1, standby none

# Within a process a task is handed over whole, and gets no standby.
beat c process=b
  g enters epoch 5: c joins
  => epoch 5, active none, standby none
beat b
  => epoch 4, active x/0, standby none
beat c
  => epoch 5
beat b
  => epoch 5
beat c
  g is stable in epoch 5, size 2
  => epoch 5, active x/1, standby none
