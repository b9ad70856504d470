set max.size=2
topic in 2
subtopology x reads=in
beat a host=here
  g enters epoch 2: a joins
  g is stable in epoch 2, size 1
  => epoch 2, active x/0,1, standby none
beat b static=i
  g enters epoch 3: b joins
  => epoch 3, active none, standby none
beat c
  => GROUP_MAX_SIZE_REACHED
beat a
  => epoch 2, active x/0, standby none

# A new coordinator carries on mid-rebalance, and knows since when a member has held each task.
fail-over compacted
describe
  => streams Reconciling, epoch 3
  a reads [{in 0} {in 1}]
  b reads []
beat a
  => epoch 3
beat b
  g is stable in epoch 3, size 2
  => epoch 3, active x/1, standby none
commit a in/0 epoch=2
  => NONE
commit a in/1 epoch=2
  => STALE_MEMBER_EPOCH
commit b in/1 epoch=2
  => STALE_MEMBER_EPOCH

# It does not know of a request to shut down.
beat a shutdown
  g is to shut down: a asked for it
  => epoch 3
  status 4: the member a has asked the application to shut down
fail-over
beat a
  => epoch 3

# A change that was not replicated is not answered, and is lost with its coordinator.
stall
beat b epoch=-1
  g loses b: it leaves
  g enters epoch 4: a member was removed
fail-over
  => (beat b epoch=-1) NOT_COORDINATOR
describe
  => streams Stable, epoch 3
  a reads [{in 0}]
  b reads [{in 1}]

# Sessions start afresh.
wait 44s
fail-over
wait 44s
beat a
  => epoch 3
wait 1s
  g loses b: its session timed out
  g enters epoch 4: a member was removed
