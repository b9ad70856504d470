subtopology x reads=words to=by-word
subtopology y from=by-word changelog=counts
subtopology z reads=names from=by-name joined
subtopology w reads=words to=by-name

# While one topic is missing, no subtopology runs.
topic words 4
beat a
  g enters epoch 2: a joins
  g is not ready: source topics do not exist: names
  => epoch 2, active none, standby none
  status 1: source topics do not exist: names
describe
  => streams NotReady, epoch 2
  a reads []

# A repartition topic is as wide as its writer's input, unless it is joined with another topic.
topic names 2
beat a
  g enters epoch 3: its topics have changed
  g is not ready: internal topics do not exist: by-name, by-word, counts
  => epoch 3
  status 3: internal topics do not exist: by-name, by-word, counts
  create by-word with 4 partitions
  create counts with 4 partitions
  create by-name with 2 partitions
topic by-word 4
topic by-name 2
topic counts 4
beat a
  g enters epoch 4: its topics have changed
  g is stable in epoch 4, size 1
  => epoch 4, active w/0,1,2,3+x/0,1,2,3+y/0,1,2,3+z/0,1, standby none
describe
  => streams Stable, epoch 4
  a reads [{by-name 0} {by-name 1} {by-word 0} {by-word 1} {by-word 2} {by-word 3} {names 0} {names 1} {words 0} {words 1} {words 2} {words 3}]

# A running group loses its tasks when its input outgrows its internal topics.
topic words 5
beat a
  g enters epoch 5: its topics have changed
  g is not ready: the internal topic by-word has 4 partitions, and needs 5
  => epoch 4, active none, standby none
  status 2: the internal topic by-word has 4 partitions, and needs 5
beat a
  => epoch 5
  status 2: the internal topic by-word has 4 partitions, and needs 5
describe
  => streams NotReady, epoch 5
  a reads []
topic by-word 5
topic counts 5
beat a
  g enters epoch 6: its topics have changed
  g is stable in epoch 6, size 1
  => epoch 6, active w/0,1,2,3,4+x/0,1,2,3,4+y/0,1,2,3,4+z/0,1, standby none
