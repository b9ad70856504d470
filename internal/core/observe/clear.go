package observe

// Clear begins the audit and the counts of requests anew. The trace goes on.
func (o *Observer) Clear() {
	o.Ledger.Clear()
	o.Shares.Clear()
	o.Requests.Clear()
}
