start group.consumer.assignment.interval.ms=0
topic t 2
beat a static=one
  g enters epoch 2: a joins
  g is stable in epoch 2, size 1
  => epoch 2, may have t/0,1
beat b static=two
  g enters epoch 3: b joins
  => epoch 3, may have none
beat a owns=t/0
  => epoch 3, may have t/0
beat b
  g is stable in epoch 3, size 2
  => epoch 3, may have t/1

# An instance id is taken until its member leaves with the epoch -2. Its partitions then wait for the successor.
beat b2 static=two
  => UNRELEASED_INSTANCE_ID
beat b epoch=-2
  g keeps the place of b, which leaves
  => epoch -2
beat a
  => epoch 3
beat b2
  g b2 takes the place of b
  g is stable in epoch 3, size 2
  => epoch 3, may have t/1
beat b epoch=3
  => FENCED_INSTANCE_ID
describe
  => consumer Stable, generation 3 uniform
  a has t/0
  b2 has t/1

# They wait for one session.
beat b2 epoch=-2
  g keeps the place of b2, which leaves
  => epoch -2
wait 44s
beat a
  => epoch 3
wait 1s
  g loses b2: its session timed out
  g enters epoch 4: a member was removed
beat a
  g is stable in epoch 4, size 1
  => epoch 4, may have t/0,1
