start
topic t 2
topic other 1

# A regular expression is matched after the answer, and again at most every 10 s.
beat a regex=t.*
  g is stable in epoch 1, size 1
  => epoch 1, may have none
  g enters epoch 2: a regular expression matches other topics
beat a
  g is stable in epoch 2, size 1
  => epoch 2, may have t/0,1
topic t2 1
wait 9.999s
beat a
  => epoch 2
wait 1ms
beat a
  => epoch 2
  g enters epoch 3: a regular expression matches other topics
beat a
  g is stable in epoch 3, size 1
  => epoch 3, may have t/0,1+t2/0
beat b regex=(
  => INVALID_REGULAR_EXPRESSION

# The next target waits for the assignment interval of 1 s.
wait 999ms
beat b topics=other
  g enters epoch 4: b joins
  => epoch 3, may have none
describe
  => consumer Assigning, generation 4 uniform
  a has t/0,1+t2/0
  b has none
wait 1ms
beat b
  => epoch 4, may have other/0

# A deleted topic leaves the assignment.
delete-topic t
beat a
  g enters epoch 5: its topics have changed
  => epoch 3, may have t2/0
