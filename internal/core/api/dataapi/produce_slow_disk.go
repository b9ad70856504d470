package dataapi

// awaitDisk reports whether a write must wait for a slow disk. The request then goes on from it afterwards, whether or
// not its client is still there.
func (pr *production) awaitDisk(i int) bool {
	w := &pr.writes[i]
	if w.hadTurn || len(pr.proc.Env.Faults.Conditions()) == 0 && !pr.proc.HasSlowAppends() {
		return false
	}
	part, err := pr.admit(w)
	if err != nil || w.in.Batch == nil || !part.IsSlow() {
		return false
	}
	w.hadTurn = true
	pr.request.WaitsForDisk(part)
	part.TakeTurn(func() bool { return part.Leader != nil && !part.Leader.Repeats(w.in.Batch) }, func() {
		pr.request.WaitsForDisk(nil)
		pr.appendFrom(i)
	})
	return true
}
