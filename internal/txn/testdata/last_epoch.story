# No producer is given an epoch above 32766. It gets a new producer id instead.
start v2
seed a 70/32765
seed b 80/32766
reload
init a
  log a: Empty 70/32766
  => NONE, go on as 70/32766
init a
  log a: Empty 1/0
  => NONE, go on as 1/0

# In version 2 an end can run out of epochs too. The markers carry the old id, with the epoch kept for fencing.
add b 80/32766 orders/0
  log b: Ongoing 80/32766 orders/0
  => NONE
end b 80/32766 commit
  log b: PrepareCommit 80/32767 orders/0
  => NONE, go on as 2/0
  marker in orders/0: commit by 80/32767
  log b: CompleteCommit 2/0

# A repeat under the old id is recognised, also by a new coordinator.
reload
end b 80/32766 commit
  => NONE, go on as 2/0
add b 80/32766 orders/0
  => INVALID_PRODUCER_ID_MAPPING
add b 2/0 orders/0
  log b: Ongoing 2/0 orders/0
  => NONE
