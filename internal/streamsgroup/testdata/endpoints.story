subtopology x reads=words changelog=counts
topic words 2
topic counts 2
beat a
  g enters epoch 2: a joins
  g is stable in epoch 2, size 1
  => epoch 2, active x/0,1, standby none
beat b host=there
  g enters epoch 3: b joins
  => epoch 3, active none, standby none
beat a
  => epoch 2, active x/0, standby none

# While the group is not ready, endpoints cannot be listed, even those that were listed before.
topic words 3
beat a
  g fails a heartbeat, as a member has an endpoint and the internal topic counts has 2 partitions, and needs 3
  => UNKNOWN_SERVER_ERROR
