start group.consumer.assignment.interval.ms=0
topic t 2
beat a
  g enters epoch 2: a joins
  g is stable in epoch 2, size 1
  => epoch 2, may have t/0,1
commit a t/0 1
  => NONE
commit a t/0 1 v=8
  => UNSUPPORTED_VERSION
commit tool t/0 1
  => UNKNOWN_MEMBER_ID

# A member may commit a partition while it gives that up.
beat b
  g enters epoch 3: b joins
  => epoch 3, may have none
beat a
  => epoch 2, may have t/0
commit a t/1 2
  => NONE
beat a owns=t/0
  => epoch 3
beat b
  g is stable in epoch 3, size 2
  => epoch 3, may have t/1

# An old epoch is good for the partitions that the member has held since then, and for no others.
commit a t/0 3 generation=2
  => NONE
commit a t/1 3 generation=2
  => STALE_MEMBER_EPOCH
commit b t/1 3 generation=2
  => STALE_MEMBER_EPOCH
commit a t/0 4 generation=4
  => STALE_MEMBER_EPOCH
offsets
  => t/0=3 t/1=2
