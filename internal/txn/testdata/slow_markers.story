# A commit succeeds although a partition cannot take its marker. The producer is then stuck until it can.
start v2
init a
  log a: Empty 1/0
  => NONE, go on as 1/0
add a 1/0 orders/0 orders/1
  log a: Ongoing 1/0 orders/0 orders/1
  => NONE
markers stall
end a 1/0 commit
  log a: PrepareCommit 1/1 orders/0 orders/1
  => NONE, go on as 1/1
markers reach orders/1
  marker in orders/1: commit by 1/1
describe a
  => PrepareCommit 1/1 orders/0
add a 1/1 orders/0
  => CONCURRENT_TRANSACTIONS
end a 1/0 commit
  => CONCURRENT_TRANSACTIONS
init a
  => CONCURRENT_TRANSACTIONS

# A decided transaction does not time out.
wait 1h

# The last record is retried until the log takes it.
writes refused
markers reach orders/0
  marker in orders/0: commit by 1/1
add a 1/1 orders/0
  => CONCURRENT_TRANSACTIONS
writes resume
wait 1s
  log a: CompleteCommit 1/1
add a 1/1 orders/0
  log a: Ongoing 1/1 orders/0
  => NONE
