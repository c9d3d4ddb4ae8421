package fanout

import (
	"testing"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/link/wire"
)

func TestABlockIsAllowedOnlyWithAllOfItsParts(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*Service)
		failing int32 // the shard that does, among those of both services
		patient bool
		outcome Outcome
		verdict Verdict
	}{
		"every shard answers":        {func(*Service) {}, -1, false, Whole, Allow},
		"an optional part fails":     {func(s *Service) { s.Optional = true }, 2, false, Degraded, Quarantine},
		"a quorum leaves one out":    {func(s *Service) { s.Quorum = 2 }, -1, false, Whole, Quarantine},
		"a fan-out leaves one out":   {func(s *Service) { s.Fanout = 2 }, -1, false, Whole, Quarantine},
		"a fallback answers":         {func(s *Service) { s.Fallback = "a" }, 2, false, Degraded, Quarantine},
		"a patient request asks all": {func(s *Service) { s.Fanout, s.Quorum = 2, 1 }, -1, true, Whole, Allow},
	} {
		var tr transcript
		tr.configure(t, `{}`)
		settings := tr.plan.Settings
		a, b := settings.Service(""), settings.Service("")
		b.Shards = 3
		c.change(&b)
		settings.Services, settings.Request = map[string]Service{"a": a, "b": b}, []Step{{{Service: "a"}}, {{Service: "b"}}}
		tr.Configure(0, settings)

		r := &Classification{Block: tenTransactions, Patient: c.patient}
		if err := tr.Submit(0, r); err != nil {
			t.Fatal(err)
		}
		for i := 0; len(tr.Actions.Finished) == 0; i++ {
			var header wire.AttemptHeader
			r.Describe(tr.Actions.Sends[i], &header)
			reply := wire.Reply{ID: header.ID, Outcome: policy.Answered}
			if header.Shard == c.failing {
				reply.Outcome = policy.Failed
			}
			tr.Reply(0, &reply)
		}
		if got := r.Result(tenTransactions); got.Route.Outcome != c.outcome || got.Verdict != c.verdict || got.Partial != (c.verdict == Quarantine) {
			t.Errorf("%s: the request is %s, and the result %+v", name, got.Route.Outcome, got)
		}
	}
}

func TestAServiceWithItsOwnTimeLimitsAlwaysGetsTheSameMessage(t *testing.T) {
	settings := DefaultSettings(3)
	service := settings.Service("")
	service.Policy.Deadline, service.Policy.Reserve = 2*service.Policy.Deadline, 0
	settings.Services, settings.Request = map[string]Service{"a": service}, []Step{{{Service: "a"}}}
	for range 100 {
		if ps := settings.Validate(Limits{Nodes: 3, Shards: 20}); len(ps) != 1 || ps[0].Path != "services.a.policy.deadline" {
			t.Fatalf("got %v", ps)
		}
	}
}
