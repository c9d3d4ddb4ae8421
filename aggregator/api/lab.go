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

var (
	errHeld       = errors.New("the lab is in use")
	errLeaseEnded = errors.New("the lease on the lab has ended")
)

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

// grant is the reply to a request for a lease.
type grant struct {
	ID string `json:"id"`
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

// admits reports whether traffic belongs to the current lease. Such traffic shows that the holder
// is still there, even while an overload keeps its renewals from arriving.
func (l *lab) admits(id string) bool {
	current := l.current.Load()
	if current == nil || current.id != id {
		return false
	}
	if !current.unattended {
		current.silence.Break()
	}
	return true
}

func (l *lab) holder() string {
	if current := l.current.Load(); current != nil {
		return current.holder
	}
	return ""
}

func (l *lab) secret() bool {
	current := l.current.Load()
	return current != nil && current.secret
}

func (l *lab) acquire(terms Terms) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.current.Load()
	switch {
	case old == nil || (old.unattended && terms.Unattended):
	case old.unattended:
		return "", fmt.Errorf("%w by %s for another %v; end that with `taillight chaos off`",
			errHeld, old.holder, time.Until(old.expires).Round(time.Second))
	default:
		return "", fmt.Errorf("%w by %s; wait for that to end", errHeld, old.holder)
	}
	next := &lease{id: rand.Text(), holder: fmt.Sprintf("%.80s", terms.Holder), unattended: terms.Unattended, secret: terms.Secret}
	if err := l.apply(next, terms); err != nil {
		return "", err
	}
	if old != nil {
		old.stop()
	}
	l.current.Store(next)
	l.log.Info("the lab is lent", "holder", next.holder)
	return next.id, nil
}

func (l *lab) renew(id string, terms Terms) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.admits(id) {
		return errLeaseEnded
	}
	return l.apply(l.current.Load(), terms)
}

func (l *lab) apply(to *lease, terms Terms) error {
	if terms.Settings != nil {
		if err := l.aggregator.Configure(*terms.Settings); err != nil {
			return err
		}
	}
	if to.stop != nil {
		to.stop()
	}
	ctx, stop := context.WithCancel(context.Background())
	term := terms.For.Std()
	to.expires, to.stop = time.Now().Add(term), stop
	go func() {
		to.silence.Await(ctx, term, term/20, func() {})
		l.endIf(func(*lease) bool { return ctx.Err() == nil })
	}()
	return nil
}

func (l *lab) release(id string) { l.endIf(func(current *lease) bool { return current.id == id }) }

func (l *lab) close() { l.endIf(func(*lease) bool { return true }) }

func (l *lab) endIf(ends func(*lease) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if current := l.current.Load(); current != nil && ends(current) {
		current.stop()
		l.aggregator.Reset()
		l.current.Store(nil)
		l.log.Info("the lab has its defaults back", "holder", current.holder)
	}
}

// inLab adapts a handler of the lab, and maps its errors to statuses.
func (s *Server) inLab(handle func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := link.ErrNotLab
		if s.options.Lab {
			err = handle(w, r)
		}
		switch {
		case err == nil:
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
}

func (s *Server) acquire(w http.ResponseWriter, r *http.Request) error {
	terms, err := readTerms(w, r)
	if err != nil {
		return err
	}
	id, err := s.lab.acquire(terms)
	if err == nil {
		reply(w, http.StatusOK, grant{id})
	}
	return err
}

func (s *Server) renew(w http.ResponseWriter, r *http.Request) error {
	terms, err := readTerms(w, r)
	if err != nil {
		return err
	}
	if err = s.lab.renew(r.PathValue("id"), terms); err == nil {
		reply(w, http.StatusOK, grant{r.PathValue("id")})
	}
	return err
}

func (s *Server) release(w http.ResponseWriter, r *http.Request) error {
	s.lab.release(r.PathValue("id"))
	reply(w, http.StatusOK, grant{r.PathValue("id")})
	return nil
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
