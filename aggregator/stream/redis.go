// Package stream classifies blocks that arrive through Redis, each exactly once, and
// keeps quarantined ones for review.
//
// A Feeder appends blocks, Consumers give them verdicts, and a Store does for the HTTP
// API what must outlive a reply. Every step that writes is one Lua script, and those
// that are retried are safe to repeat.
package stream

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
	"golang.org/x/time/rate"
)

// The streams, and the consumer group that reads the first.
const (
	BlocksKey   = "taillight:blocks"
	VerdictsKey = "taillight:verdicts"
	ReviewKey   = "taillight:quarantine"
	ReleasesKey = "taillight:releases"
	SetAsideKey = "taillight:set-aside"
	Group       = "taillight"
)

const (
	epochKey      = "taillight:epoch"
	indexKey      = "taillight:review-index"
	writerPrefix  = "taillight:writer:"
	recheckPrefix = "taillight:recheck:"

	// A script holds up all of Redis, so one takes this much at most, or a single block.
	// Redis syncs its file after each, so smaller batches would leave it waiting for the disk.
	batchEntries = 1024
	batchBytes   = 4 << 20

	commandTimeout = 10 * time.Second
	checkTimeout   = 2 * time.Second
	retryPause     = 100 * time.Millisecond
	// reminder is how often the log repeats that a trouble lasts.
	reminder = 10 * time.Second
)

//go:embed lua
var scripts embed.FS

// script returns a script, with the guard and the shared functions. Those
// go after its #!lua line, if it has one, since Redis reads that only at the start.
func script(name string) *redis.Script {
	read := func(name string) string {
		source, err := scripts.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		return strings.ReplaceAll(string(source), "\r\n", "\n") // Redis takes the CR of a checkout for part of a flag
	}
	first, rest, _ := strings.Cut(read(name), "\n")
	return redis.NewScript(first + "\n" + read("guard") + read("fields") + read("verdicts") + read("review") + rest)
}

// Redis is a pool of connections to one Redis server, version 7 or later.
type Redis struct {
	client *redis.Client
	log    *slog.Logger
	writes bool
	// What cannot be checked is logged once.
	unknownPolicy, unsealedFile sync.Once

	failing atomic.Bool // as far as the log has said
	// The log repeats only now and then that Redis fails, that it has no room, that verdicts
	// are trimmed early, or that a feeder waits.
	warned, waited, freed, behind rate.Sometimes
}

// errURL repeats nothing of the URL: in a malformed one, any part may be the password.
var errURL = errors.New("the Redis URL must look like redis://HOST:PORT/DB, rediss://… or unix:///PATH; " +
	"a password goes before the host as :PASSWORD@, with any of / ? # % percent-encoded")

// silenceDriver stops go-redis from printing every failed dial; see Redis.note.
var silenceDriver = sync.OnceFunc(logging.Disable)

// Open reads a Redis URL. It connects on first use. A nil log means silence.
func Open(address string, log *slog.Logger) (*Redis, error) {
	r, err := OpenToRead(address)
	if err == nil {
		r.log, r.writes = cmp.Or(log, r.log), true
	}
	return r, err
}

// OpenToRead is Open for a program that only reads what is stored.
func OpenToRead(address string) (*Redis, error) {
	address = strings.TrimSpace(address)
	parts, err := url.Parse(address)
	if err != nil || parts.Opaque != "" || strings.Contains(parts.RawQuery+parts.Fragment, "@") {
		return nil, errURL
	}
	options, err := redis.ParseURL(address)
	if err != nil {
		return nil, errURL
	}
	options.ContextTimeoutEnabled = true // or sockets ignore a context's deadline
	options.MaxRetries = -1              // only the caller knows what is safe to repeat
	options.DialerRetries = 1
	options.ReadTimeout = cmp.Or(options.ReadTimeout, commandTimeout)
	options.Protocol, options.DisableIdentity = 2, true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	silenceDriver()
	r := &Redis{log: slog.New(slog.DiscardHandler)}
	r.warned.Interval, r.waited.Interval, r.freed.Interval, r.behind.Interval = reminder, reminder, reminder, time.Minute
	options.OnConnect = r.connected
	r.client = redis.NewClient(options)
	return r, nil
}

// Close ends every connection.
func (r *Redis) Close() { _ = r.client.Close() }

// String returns the server's address, without credentials.
func (r *Redis) String() string { return r.client.Options().Addr }

// note logs the start and the end of trouble with Redis, and not every retry in between.
func (r *Redis) note(err error) {
	switch {
	case errors.As(err, new(fullError)):
		r.waited.Do(func() { r.log.Warn("waiting for room in Redis", "address", r.String(), "cause", err) })
	case err != nil:
		r.warned.Do(func() {
			r.log.Warn("Redis fails", "address", r.String(), "cause", explained(err))
			r.failing.Store(true)
		})
	case r.failing.Swap(false):
		r.log.Info("Redis answers again", "address", r.String())
	}
}

// addedAt returns when Redis added the entry with this id, to the millisecond. It fails
// for an id that a client made up, such as 1-1.
func addedAt(id string) (time.Time, bool) {
	const year2001, year2286 = 1e12, 1e13
	digits, _, _ := strings.Cut(id, "-")
	millis, err := strconv.ParseInt(digits, 10, 64)
	return time.UnixMilli(millis), err == nil && millis >= year2001 && millis < year2286
}

// persist repeats a step until it succeeds, its error is a backoff.Permanent, or ctx ends.
func persist(ctx context.Context, step func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, step() },
		backoff.WithBackOff(backoff.NewConstantBackOff(retryPause)), backoff.WithMaxElapsedTime(0))
	return err
}
