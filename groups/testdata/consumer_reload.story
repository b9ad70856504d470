start group.consumer.assignment.interval.ms=0
topic t 4
beat a
  g enters epoch 2: a joins
  g is stable in epoch 2, size 1
  => epoch 2, may have t/0,1,2,3
beat b
  g enters epoch 3: b joins
  => epoch 3, may have none
beat a
  => epoch 2, may have t/0,1

# Every step is stored, so a new coordinator carries on in the middle of a revocation, from a compacted log too.
reload compacted
describe
  => consumer Reconciling, generation 3 uniform
  a has t/0,1,2,3
  b has none
beat b
  => epoch 3
beat a owns=t/0,1
  => epoch 3
beat b
  g is stable in epoch 3, size 2
  => epoch 3, may have t/2,3

# An answer waits for its records. If the next leader lacks them, the newcomer has never been there.
followers stall
beat c
  g enters epoch 4: c joins
reload truncated
  => (beat c) NOT_COORDINATOR
describe
  => consumer Stable, generation 3 uniform
  a has t/0,1
  b has t/2,3
beat a
  => epoch 3
