package registry

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/batch"
)

// deleteVersion answers with the version's number. A permanent delete must follow a soft one.
func (s *state) deleteVersion(subject string, number int32, permanent bool) (plan, error) {
	shown := alsoDeleted
	if number == latest && !permanent {
		shown = onlyLive
	}
	v, err := s.find(subject, number, shown)
	switch {
	case err != nil:
		return plan{}, err
	case v.Deleted && !permanent:
		return plan{}, refuse(versionSoftDeleted, "Version %d of the subject '%s' is soft-deleted already; "+
			"permanent=true deletes it for good", v.Number, subject)
	}
	if err := s.checkMayDelete(subject, []*version{v}, permanent); err != nil {
		return plan{}, err
	}
	p := plan{answer: v.Number, note: fmt.Sprintf("%s version %d of %s", deleting(permanent), v.Number, subject)}
	switch {
	case !permanent:
		p.records = []batch.Record{v.key().with(v.softDeleted())}
	case !v.Deleted:
		return plan{}, refuse(versionNotSoftDeleted, "Version %d of the subject '%s' must be soft-deleted before "+
			"it is deleted for good", v.Number, subject)
	case len(s.subjects[subject]) == 1:
		p.records = s.erase(subject)
	default:
		p.records = []batch.Record{v.key().tombstone()}
	}
	return p, nil
}

// deleteSubject answers with the numbers of the versions that it deletes.
func (s *state) deleteSubject(subject string, permanent bool) (plan, error) {
	live := s.versions(subject, onlyLive)
	doomed := s.versions(subject, visibility{live: true, deleted: permanent})
	switch {
	case s.subjects[subject] == nil:
		return plan{}, noSubject(subject)
	case len(doomed) == 0:
		return plan{}, refuse(subjectSoftDeleted, "The subject '%s' is soft-deleted already; permanent=true deletes "+
			"it for good", subject)
	}
	if err := s.checkMayDelete(subject, doomed, permanent); err != nil {
		return plan{}, err
	}
	p := plan{answer: numbersOf(doomed), note: deleting(permanent) + " " + subject}
	switch {
	case !permanent:
		// Compaction puts this record in place of an earlier one, so it must cover all that that one did.
		upTo := subjectDeletion{subject, last(s.subjects[subject]).Number}
		p.records = []batch.Record{keyOf(deleteSubjectRecord, subject).with(upTo)}
	case len(live) > 0:
		return plan{}, refuse(subjectNotSoftDeleted, "The subject '%s' must be soft-deleted before it is deleted "+
			"for good", subject)
	default:
		p.records = s.erase(subject)
	}
	return p, nil
}

func deleting(permanent bool) string {
	if permanent {
		return "hard-deletes"
	}
	return "soft-deletes"
}

// checkMayDelete lets versions go only with all that refers to them. A soft-deleted referrer still needs its text.
func (s *state) checkMayDelete(subject string, doomed []*version, permanent bool) error {
	if err := s.checkWritable(subject); err != nil {
		return err
	}
	for _, v := range doomed {
		var names []string
		for _, referrer := range s.referrers(subject, v.Number, visibility{live: true, deleted: permanent}) {
			if !slices.Contains(doomed, referrer) {
				names = append(names, fmt.Sprintf("version %d of %s", referrer.Number, referrer.Subject))
			}
		}
		if names != nil {
			return refuse(referenceExists, "Version %d of %s has a reference to it, from %s", v.Number, subject,
				slices.Min(names))
		}
	}
	return nil
}

// erase returns the tombstones that leave nothing of a subject.
func (s *state) erase(subject string) (records []batch.Record) {
	for _, v := range s.subjects[subject] {
		records = append(records, v.key().tombstone())
	}
	for _, kind := range []string{deleteSubjectRecord, configRecord, modeRecord} {
		records = append(records, keyOf(kind, subject).tombstone())
	}
	return records
}

func (s *state) deleteContext(context string) (plan, error) {
	if len(s.subjectNames(context, alsoDeleted)) > 0 {
		return plan{}, refuse(contextNotEmpty, "The context '%s' still has subjects", contextName(context))
	}
	if !s.contexts[context] {
		return plan{}, nil
	}
	return plan{nil, []batch.Record{contextKey(context).tombstone()}, "deletes the context " + contextName(context)}, nil
}
