package consumergroup

import "github.com/ksim/ksim/internal/code"

// Identify checks that a request speaks for a member.
func (s *State) Identify(id string, instanceID *string) *code.Error {
	switch holder, found := s.Static(instanceID); {
	case instanceID != nil && !found:
		return code.Errorf(code.UnknownMemberID, "no member has the instance id %.255q", *instanceID)
	case found && holder != id:
		return code.Errorf(code.FencedInstanceID, "the instance id %.255q now belongs to the member %.255q",
			*instanceID, holder)
	case !s.Has(id):
		return code.Errorf(code.UnknownMemberID, "the group has no member %.255q", id)
	}
	return nil
}

// CheckEpoch checks that a member exists, and is in that epoch.
func (s *State) CheckEpoch(member string, epoch int32) (refusal int16) {
	switch {
	case !s.Has(member):
		return code.UnknownMemberID
	case epoch == s.Holdings.Get(member).Epoch:
		return code.None
	case s.Profiles.Get(member).Classic != nil:
		return code.IllegalGeneration
	}
	return code.StaleMemberEpoch
}

// CurrentClassic checks that a request speaks for a classic member in its present epoch.
func (s *State) CurrentClassic(id string, instanceID *string, generation int32) (refusal int16) {
	if err := s.Identify(id, instanceID); err != nil {
		return err.Code
	}
	if s.Profiles.Get(id).Classic == nil {
		return code.UnknownMemberID
	}
	return s.CheckEpoch(id, generation)
}
