package core

import "testing"

func TestEachDescriptorFitsItsMessages(t *testing.T) {
	for _, a := range apis {
		if a == nil {
			continue
		}
		if err := a.Check(); err != nil {
			t.Errorf("%s: %v", a.Key.Name(), err)
		}
	}
}
