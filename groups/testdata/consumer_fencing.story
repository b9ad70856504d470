start group.consumer.assignment.interval.ms=0
topic t 2
beat a epoch=3
  => GROUP_ID_NOT_FOUND
beat a assignor=sticky
  => UNSUPPORTED_ASSIGNOR
beat a
  g enters epoch 2: a joins
  g is stable in epoch 2, size 1
  => epoch 2, may have t/0,1
beat b
  g enters epoch 3: b joins
  => epoch 3, may have none
beat a
  => epoch 2, may have t/0
beat a owns=t/0
  => epoch 3
beat b
  g is stable in epoch 3, size 2
  => epoch 3, may have t/1

# A member that missed the answer with its new epoch is forgiven, if it owns no more than it may.
beat a epoch=2 owns=t/0
  => epoch 3
beat a epoch=2 owns=t/0,1
  => FENCED_MEMBER_EPOCH
beat a epoch=2
  => FENCED_MEMBER_EPOCH
beat a epoch=4
  => FENCED_MEMBER_EPOCH
beat c epoch=3
  => UNKNOWN_MEMBER_ID

# The session of a silent member ends after 45 s that it has lived through.
skip 1h
wait 30s
beat a
  => epoch 3
wait 14.999s
wait 1ms
  g loses b: its session timed out
  g enters epoch 4: a member was removed
beat b
  => UNKNOWN_MEMBER_ID
beat a
  g is stable in epoch 4, size 1
  => epoch 4, may have t/0,1

# One that heartbeats but keeps its partitions has the rebalance timeout.
beat c
  g enters epoch 5: c joins
  => epoch 5, may have none
beat a
  => epoch 4, may have t/0
wait 40s
beat a owns=t/0,1
  => epoch 4
beat c
  => epoch 5
wait 19.999s
wait 1ms
  g loses a: it did not give up its partitions within the rebalance timeout
  g enters epoch 6: a member was removed
beat c
  g is stable in epoch 6, size 1
  => epoch 6, may have t/0,1
