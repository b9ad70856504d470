set initial.rebalance.delay.ms=3000
topic in 2
topic log 2
subtopology x reads=in changelog=log

# Latecomers share in the first assignment, and a task goes to the member that has its state on disk.
beat a
  g enters epoch 2: a joins
  => epoch 1, active none, standby none
  status 5: the first assignment waits for streams.initial.rebalance.delay.ms
beat b stored=x/0
  g enters epoch 3: b joins
  => epoch 1, active none, standby none
  status 5: the first assignment waits for streams.initial.rebalance.delay.ms
describe
  => streams Assigning, epoch 3
  a reads []
  b reads []
skip 3s
beat a
  => epoch 3, active x/1, standby none
beat b
  g is stable in epoch 3, size 2
  => epoch 3, active x/0, standby none

# The step gives a new epoch, and moves nothing.
rebalance
  g enters epoch 4: a step asked for it
beat a
  => epoch 4
beat b
  g is stable in epoch 4, size 2
  => epoch 4

# The next assignment waits for the interval.
set assignment.interval.ms=1000
wait 1ms
beat a epoch=-1
  g loses a: it leaves
  g enters epoch 5: a member was removed
  => epoch -1
beat b
  => epoch 4
  status 5: the next assignment waits for streams.assignment.interval.ms
wait 1s
beat b
  g is stable in epoch 5, size 1
  => epoch 5, active x/0,1, standby none
