package api

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link"
	"github.com/taillight/taillight/internal/validate"
)

const (
	maxTerm       = clock.Duration(time.Hour)
	maxTermsBytes = 4 << 20
)

var errLeaseEnded = errors.New("the lease on the lab has ended")

// Terms is what an experiment asks of the lab.
type Terms struct {
	// Holder tells others who has the lab.
	Holder string `json:"holder,omitempty"`
	// For is how long the lease lasts, unless it is renewed. Its own traffic renews one that is attended.
	For clock.Duration `json:"for"`
	// Unattended leases are left running by a command that has ended. The next
	// unattended one takes over.
	Unattended bool `json:"unattended,omitempty"`
	// Secret keeps the settings out of the status while the lease lasts.
	Secret bool `json:"secret,omitempty"`
	// Settings are put in force afresh. Nil leaves them as they are.
	Settings *fanout.Settings `json:"settings,omitempty"`
}

// lab lends all the settings to one experiment at a time. The defaults return when its
// lease ends or expires, so an interrupted run leaves no broken cluster.
type lab struct {
	aggregator *aggregator.Aggregator
	log        *slog.Logger

	mu      sync.Mutex // held while the settings change, which can wait for a frozen node
	current atomic.Pointer[lease]
}

type lease struct {
	id, holder         string
	unattended, secret bool
	expires            time.Time
	silence            clock.Silence
	stop               context.CancelFunc // ends the wait for that silence
}

// noLease is current while the lab is free.
var noLease = &lease{stop: func() {}}

func newLab(a *aggregator.Aggregator, log *slog.Logger) *lab {
	l := &lab{aggregator: a, log: log}
	l.current.Store(noLease)
	return l
}

// admits reports whether traffic belongs to the current lease. Such traffic shows that the holder
// is still there, even while an overload keeps its renewals from arriving.
func (l *lab) admits(id string) bool {
	current := l.current.Load()
	if current == noLease || current.id != id {
		return false
	}
	if !current.unattended {
		current.silence.Break()
	}
	return true
}

// lend begins a lease or, given its id, renews it. It returns the id.
func (l *lab) lend(id string, terms Terms) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.current.Load()
	next := old
	switch {
	case id != "" && id != old.id:
		return "", errLeaseEnded
	case id != "":
	case old == noLease || old.unattended && terms.Unattended:
		next = &lease{id: rand.Text(), holder: fmt.Sprintf("%.80s", terms.Holder), unattended: terms.Unattended, secret: terms.Secret}
	case old.unattended:
		return "", fmt.Errorf("the lab is in use by %s for another %v; end that with `taillight chaos off`",
			old.holder, time.Until(old.expires).Round(time.Second))
	default:
		return "", fmt.Errorf("the lab is in use by %s; wait for that to end", old.holder)
	}
	if terms.Settings != nil {
		if err := l.aggregator.Configure(*terms.Settings); err != nil {
			return "", err
		}
	}

	old.stop()
	ctx, stop := context.WithCancel(context.Background())
	term := terms.For.Std()
	next.expires, next.stop = time.Now().Add(term), stop
	go func() {
		next.silence.Await(ctx, term, term/20, func() {})
		l.endIf(func(*lease) bool { return ctx.Err() == nil })
	}()
	if l.current.Swap(next) != next {
		l.log.Info("the lab is lent", "holder", next.holder)
	}
	return next.id, nil
}

func (l *lab) close() { l.endIf(func(*lease) bool { return true }) }

func (l *lab) endIf(ends func(*lease) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if current := l.current.Load(); current != noLease && ends(current) {
		current.stop()
		l.aggregator.Reset()
		l.current.Store(noLease)
		l.log.Info("the lab has its defaults back", "holder", current.holder)
	}
}

// grant is the reply to a request about a lease.
type grant struct {
	ID string `json:"id"`
}

// leases answers POST /v1/lab/leases, and PUT and DELETE of one lease.
func (s *Server) leases(w http.ResponseWriter, r *http.Request) {
	id, err := s.changeLease(w, r)
	switch {
	case err == nil:
		reply(w, http.StatusOK, grant{id})
	case errors.Is(err, link.ErrNotLab):
		fail(w, http.StatusForbidden, err.Error())
	case errors.Is(err, errLeaseEnded):
		fail(w, http.StatusGone, err.Error())
	case errors.As(err, new(validate.Problems)):
		fail(w, http.StatusBadRequest, err.Error())
	default:
		fail(w, http.StatusConflict, err.Error())
	}
}

func (s *Server) changeLease(w http.ResponseWriter, r *http.Request) (string, error) {
	id := r.PathValue("id")
	if !s.options.Lab {
		return "", link.ErrNotLab
	}
	if r.Method == http.MethodDelete {
		s.lab.endIf(func(current *lease) bool { return current.id == id })
		return id, nil
	}
	terms, err := readTerms(w, r)
	if err != nil {
		return "", err
	}
	return s.lab.lend(id, terms)
}

func readTerms(w http.ResponseWriter, r *http.Request) (Terms, error) {
	terms := Terms{Holder: "an experiment"}
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxTermsBytes))
	decoder.DisallowUnknownFields()
	var ps validate.Problems
	if err := decoder.Decode(&terms); err != nil {
		ps.Add("the request", "cannot be read: "+err.Error())
	} else {
		validate.Within(&ps, "for", terms.For, clock.Duration(time.Millisecond), maxTerm)
	}
	if terms.Settings != nil && terms.Settings.HasScript() {
		ps.Add("policy.script", "never travels to a server; run the scenario without --url")
	}
	return terms, ps.Err()
}
