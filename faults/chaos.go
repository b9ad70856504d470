package faults

// ChaosKind names a kind of fault that chaos can draw, such as [ChaosFailDisk]. As text it is a step's name.
type ChaosKind string
