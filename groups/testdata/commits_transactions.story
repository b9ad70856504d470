start
topic t 2

# An offset of a transaction takes effect with its producer's commit marker, on a new coordinator too.
commit tool t/0 1 producer=7
  => NONE
commit tool t/1 1 producer=8
  => NONE
offsets
  => none (t/0 is pending) (t/1 is pending)
reload
marker 7 commit
  => NONE
offsets
  => t/0=1 (t/1 is pending)
marker 8 abort
  => NONE
offsets
  => t/0=1

# The later commit wins, whichever transaction ends last.
commit tool t/0 2 producer=7
  => NONE
commit tool t/0 3 producer=8
  => NONE
marker 8 commit
  => NONE
marker 7 commit
  => NONE
commit tool t/1 4 producer=7
  => NONE
commit tool t/1 5
  => NONE
marker 7 commit
  => NONE
offsets
  => t/0=3 t/1=5

# A producer that names a member is fenced by the generation. One that names none is not.
join a
  g starts a rebalance: a#1 joins
wait 3s
  => (join a) a#1 in generation 1, range, leader a#1, members a#1
commit a t/0 6 producer=7 generation=0
  => ILLEGAL_GENERATION
commit a t/0 6 producer=7
  => NONE
leave a
  g loses a#1: it leaves
  g starts a rebalance: a member left
  g is empty in generation 2
  => NONE
commit a t/0 7 producer=7
  => UNKNOWN_MEMBER_ID
join b
  g starts a rebalance: b#2 joins
wait 3s
  => (join b) b#2 in generation 3, range, leader b#2, members b#2
commit tool t/0 8 producer=8
  => NONE
