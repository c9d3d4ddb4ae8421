package api

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/clock"
)

func expectStatus(t *testing.T, what string, err error, code int, says string) {
	t.Helper()
	if status, ok := errors.AsType[*StatusError](err); !ok || status.Code != code || !strings.Contains(status.Message, says) {
		t.Errorf("%s gave %v, want %d with %q", what, err, code, says)
	}
}

func hasFaults(s *Server) bool { return len(s.aggregator.Status().Settings.Chaos.Faults) > 0 }

func TestOnlyALabIsLent(t *testing.T) {
	_, client := testServer(t, Options{})
	_, err := client.Acquire(t.Context(), "a run")
	expectStatus(t, "a lease", err, http.StatusForbidden, "--lab")
}

func TestOneExperimentHoldsTheLabUntilItEnds(t *testing.T) {
	s, client := testServer(t, Options{Lab: true})
	lease, err := client.Acquire(t.Context(), "run hedge")
	if err != nil {
		t.Fatal(err)
	}
	if err := lease.Configure(t.Context(), stalled(s)); err != nil || !hasFaults(s) {
		t.Fatalf("the settings are not in force: %v", err)
	}
	_, err = client.Acquire(t.Context(), "run tied")
	expectStatus(t, "a second run", err, http.StatusConflict, "run hedge")
	expectStatus(t, "chaos off", client.Leave(t.Context(), "chaos off", nil, time.Minute), http.StatusConflict, "run hedge")

	bad := s.aggregator.Defaults()
	bad.Cluster.Replicas = 4
	expectStatus(t, "bad settings", lease.Configure(t.Context(), bad), http.StatusBadRequest, "cluster.replicas (4)")
	scripted := s.aggregator.Defaults()
	scripted.Policy.Script = "def pick(replicas):\n    return replicas[0]\n"
	expectStatus(t, "a script", lease.Configure(t.Context(), scripted), http.StatusBadRequest, "policy.script never travels")
	if !hasFaults(s) {
		t.Error("bad settings displaced the old ones")
	}

	if err := lease.Release(); err != nil || hasFaults(s) {
		t.Fatalf("the defaults did not return: %v", err)
	}
	_, err = lease.Classify(t.Context(), []byte(emptyBlock), aggregator.Query{Lab: &aggregator.LabMark{}})
	if !LeaseEnded(err) {
		t.Errorf("traffic under an ended lease gave %v", err)
	}
}

func TestAnUnattendedLeaseIsTakenOverEndedOrExpires(t *testing.T) {
	s, client := testServer(t, Options{Lab: true})
	leave := func(holder string, settings *fanout.Settings, term time.Duration) {
		t.Helper()
		if err := client.Leave(t.Context(), holder, settings, term); err != nil {
			t.Fatal(err)
		}
	}
	leave("chaos low", new(stalled(s)), time.Hour)
	leave("chaos high", new(stalled(s)), time.Hour)
	_, err := client.Acquire(t.Context(), "a run")
	expectStatus(t, "a run", err, http.StatusConflict, "chaos high")
	if leave("chaos off", nil, time.Hour); hasFaults(s) || s.lab.current.Load().holder != "" {
		t.Error("chaos off left something behind")
	}

	leave("chaos low", new(stalled(s)), 20*time.Millisecond)
	// Shard 7 stalls for an hour, so this answer comes whole only if the nodes are reset too.
	result, err := client.Classify(t.Context(), []byte(emptyBlock), aggregator.Query{})
	if err != nil || result.Verdict != fanout.Allow {
		t.Errorf("after the lease expired: %+v, %v", result, err)
	}
}

func TestRenewalKeepsALeaseAndItsSettings(t *testing.T) {
	s, _ := testServer(t, Options{Lab: true})
	id, err := s.lab.lend("", Terms{For: leaseTerm, Settings: new(stalled(s))})
	if err != nil {
		t.Fatal(err)
	}
	before := s.lab.current.Load().expires
	if _, err := s.lab.lend(id, Terms{For: maxTerm}); err != nil || !hasFaults(s) || s.lab.current.Load().expires.Sub(before) < 59*time.Minute {
		t.Errorf("renewal gave %v, and the lease ends at %v", err, s.lab.current.Load().expires)
	}
	if _, err := s.lab.lend("another", Terms{For: maxTerm}); !errors.Is(err, errLeaseEnded) {
		t.Errorf("a stranger's renewal gave %v", err)
	}
}

// No renewal arrives here, as in an overload.
func TestOnlyItsOwnTrafficKeepsAnAttendedLease(t *testing.T) {
	const term = 500 * time.Millisecond
	for name, c := range map[string]struct{ unattended, own, kept bool }{
		"its own traffic":     {own: true, kept: true},
		"another's traffic":   {},
		"an unattended lease": {unattended: true, own: true},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := testServer(t, Options{Lab: true})
			id, err := s.lab.lend("", Terms{For: clock.Duration(term), Unattended: c.unattended, Settings: new(stalled(s))})
			if err != nil {
				t.Fatal(err)
			}
			if !c.own {
				id = "another"
			}
			sendFor := time.Minute
			if c.kept {
				sendFor = 3 * term
			}
			for began := time.Now(); time.Since(began) < sendFor && hasFaults(s); time.Sleep(term / 100) {
				ask(s, "POST", "/v1/classify?deadline=1ms&lease="+id, strings.NewReader(emptyBlock))
			}
			if hasFaults(s) != c.kept {
				t.Fatalf("under traffic, the faults stay: %v", !c.kept)
			}
			for began := time.Now(); hasFaults(s); time.Sleep(term / 100) {
				if time.Since(began) > time.Minute {
					t.Fatal("the faults outlive the traffic")
				}
			}
		})
	}
}

func TestALeaseThatComesAfterItsCallerGaveUpIsReleased(t *testing.T) {
	_, client := testServer(t, Options{Lab: true})
	ctx, giveUp := context.WithCancel(t.Context())
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { giveUp() }})
	if _, err := client.Acquire(ctx, "a cancelled run"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the caller's cancel", err)
	}
	lease, err := client.Acquire(t.Context(), "the next run")
	if err != nil {
		t.Fatal(err)
	}
	if err := lease.Release(); err != nil {
		t.Error(err)
	}
}
