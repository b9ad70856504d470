start offsets.retention.minutes=60
topic t 2
beat a
  g enters epoch 2: a joins
  g is stable in epoch 2, size 1
  => epoch 2, may have t/0,1
commit a t/0 1
  => NONE
skip 2h
commit a t/1 1
  => NONE

# In a consumer group, retention counts from each commit. An old offset goes at the first check after its last reader.
beat a epoch=-1
  g loses a: it leaves
  g enters epoch 3: a member was removed
  => epoch -1
skip 10m
  g 1 of its 2 committed offsets expire
offsets
  => t/1=1

# An open transaction keeps an offset, and the group.
commit tool t/1 2 producer=7
  => NONE
skip 24h
offsets
  => t/1=1 (t/1 is pending)
marker 7 abort
  => NONE
skip 10m
  g 1 of its 1 committed offsets expire
  g is deleted: it has neither members nor offsets
describe
  => Dead
