start group.consumer.assignment.interval.ms=0
topic t 4
beat a
  g enters epoch 2: a joins
  g is stable in epoch 2, size 1
  => epoch 2, may have t/0,1,2,3

# A newcomer gets nothing until the owner has given it up, and said so.
beat b
  g enters epoch 3: b joins
  => epoch 3, may have none
beat a
  => epoch 2, may have t/0,1
beat b
  => epoch 3
beat a owns=t/0,1,2,3
  => epoch 2
describe
  => consumer Reconciling, generation 3 uniform
  a has t/0,1,2,3
  b has none
beat a owns=t/0,1
  => epoch 3
beat b
  g is stable in epoch 3, size 2
  => epoch 3, may have t/2,3
describe
  => consumer Stable, generation 3 uniform
  a has t/0,1
  b has t/2,3

# A new partition raises the epoch at the next heartbeat. Nobody gives anything up for it.
topic t 5
beat a
  g enters epoch 4: its topics have changed
  => epoch 4
beat b
  g is stable in epoch 4, size 2
  => epoch 4, may have t/2,3,4

# A topic that a member no longer wants is revoked first too.
topic u 1
beat b topics=u
  g enters epoch 5: b changes its subscription
  => epoch 4, may have none
beat a
  => epoch 5
beat b owns=none
  => epoch 5, may have u/0
beat a
  g is stable in epoch 5, size 2
  => epoch 5, may have t/0,1,2,3,4

# What a leaver held is free at once.
beat b topics=t,u
  g enters epoch 6: b changes its subscription
  => epoch 6
beat a epoch=-1
  g loses a: it leaves
  g enters epoch 7: a member was removed
  => epoch -1
beat b
  g is stable in epoch 7, size 1
  => epoch 7, may have t/0,1,2,3,4+u/0
beat b epoch=-1
  g loses b: it leaves
  g enters epoch 8: a member was removed
  => epoch -1
describe
  => consumer Empty, generation 8 uniform
