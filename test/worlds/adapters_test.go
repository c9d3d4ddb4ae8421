package worlds

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/taillight/taillight/hedging"
	"github.com/taillight/taillight/hedging/grpchedge"
	"github.com/taillight/taillight/hedging/httphedge"
)

// This file plays a service through the library, with goroutines on synctest's clock.

// timers is a timeline of real timers.
type timers struct {
	sync.Mutex
	origin time.Time
}

func (t *timers) now() time.Duration { return time.Since(t.origin) }

func (t *timers) after(wait time.Duration, do func()) {
	time.AfterFunc(wait, func() {
		t.Lock()
		defer t.Unlock()
		do()
	})
}

// remote is a cluster for goroutines.
type remote struct {
	*cluster
	lock sync.Locker
	once sync.Once
	luck *rand.Rand
	// conns has a gRPC connection for each replica, which all clients share.
	conns []*grpc.ClientConn
}

var errRefused = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}

// ask makes one attempt.
func (r *remote) ask(ctx context.Context, call, replica int) (reply, error) {
	done := make(chan struct{})
	r.lock.Lock()
	j := r.send(&r.callers[call], replica, func(*job) { close(done) })
	r.lock.Unlock()
	select {
	case <-done:
		if j.answer == unreachable {
			return unreachable, errRefused
		}
		return j.answer, nil
	case <-ctx.Done():
		r.lock.Lock()
		defer r.lock.Unlock()
		r.cancel(j)
		return broken, ctx.Err()
	}
}

// An adapter makes a client, which returns the answer to a call and who gave it, or nil.
type adapter func(t *testing.T, r *remote) func(ctx context.Context, from *caller) *job

func (s *service) through(t *testing.T, newClient adapter) (result score) {
	synctest.Test(t, func(t *testing.T) {
		line := &timers{origin: time.Now()}
		r := &remote{cluster: s.start(line), lock: line, luck: rand.New(rand.NewPCG(s.seed, s.luck))}
		clients := map[int]func(context.Context, *caller) *job{}
		var calls sync.WaitGroup
		for i := range r.callers {
			from := &r.callers[i]
			if time.Sleep(from.begins - line.now()); clients[from.client] == nil {
				clients[from.client] = newClient(t, r)
			}
			client := clients[from.client]
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(context.Background(), from.patience)
				defer cancel()
				answer := client(ctx, from)
				line.Lock()
				defer line.Unlock()
				r.end(from, answer)
			})
		}
		calls.Wait()
		time.Sleep(s.timeout) // for the last probe
		line.Lock()
		defer line.Unlock()
		result = r.score
	})
	return result
}

// inOrder is the library's defaults without their random start, so that a seed always gives the same run.
var inOrder = hedging.Settings{InOrder: true}

// rotated returns a value for each of n replicas, beginning with the one at start.
func rotated[R any](n, start int, replica func(int) R) (list []R) {
	for i := range n {
		list = append(list, replica((start+i)%n))
	}
	return list
}

// numbers returns the replicas as a new client lists them. The seed chooses the first.
func (r *remote) numbers() []int {
	return rotated(len(r.machines), r.luck.IntN(len(r.machines)), func(i int) int { return i })
}

func judgeJob(j job, err error) hedging.Ruling {
	switch j.answer {
	case tooMany:
		return hedging.Ruling{Failed: true, Pause: time.Second}
	case forbidden, notFound:
		return hedging.Ruling{Doubt: int(j.answer)}
	}
	return hedging.Ruling{Failed: err != nil || j.answer == broken}
}

func (r *remote) attempt(ctx context.Context, from *caller, replica int) (job, error) {
	answer, err := r.ask(ctx, from.number, replica)
	return job{replica: replica, answer: answer}, err
}

func throughDo(budget float64) adapter {
	return func(_ *testing.T, r *remote) func(context.Context, *caller) *job {
		hedger := must(hedging.New(hedging.Settings{Budget: budget, InOrder: true}, r.numbers()...))
		return func(ctx context.Context, from *caller) *job {
			j, err := hedging.Call[int, job]{Judge: judgeJob, Attempt: func(ctx context.Context, replica, _ int) (job, error) {
				return r.attempt(ctx, from, replica)
			}}.Do(ctx, hedger)
			if err != nil {
				return nil
			}
			return &j
		}
	}
}

func throughGather(_ *testing.T, r *remote) func(context.Context, *caller) *job {
	hedger, shards := must(hedging.New[int](inOrder)), []hedging.Shard[int]{{Replicas: r.numbers()}}
	return func(ctx context.Context, from *caller) *job {
		// Gather keeps the end of a deadline for its caller, so the same time goes in as a timeout.
		answers, err := hedging.Gather(context.WithoutCancel(ctx), hedger, hedging.Fanout[int, job]{
			Shards: shards, Judge: judgeJob, Timeout: from.patience,
			Attempt: func(ctx context.Context, _, replica int) (job, error) { return r.attempt(ctx, from, replica) },
		})
		if err != nil {
			return nil
		}
		return &answers[0].Value
	}
}

// RoundTrip serves the hosts 0, 1 and so on in memory. The body says who answered what.
func (r *remote) RoundTrip(req *http.Request) (*http.Response, error) {
	replica := must(strconv.Atoi(req.URL.Host[1:]))
	answer, err := r.ask(req.Context(), must(strconv.Atoi(req.URL.RawQuery)), replica)
	if err != nil {
		return nil, err
	}
	body := fmt.Sprint(replica, int(answer))
	return &http.Response{
		StatusCode: [...]int{good: 200, forbidden: 403, notFound: 404, empty: 200, broken: 503, tooMany: 429}[answer],
		Header:     http.Header{}, ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)), Request: req,
	}, nil
}

func parseJob(text string) *job {
	var j job
	if _, err := fmt.Sscan(text, &j.replica, &j.answer); err != nil {
		return nil
	}
	return &j
}

func throughHTTP(method string) adapter {
	return func(_ *testing.T, r *remote) func(context.Context, *caller) *job {
		settings, start := inOrder, r.luck.IntN(len(r.machines))
		if r.lifetime == 1 { // only the library's own random start can spread such clients
			settings, start = hedging.Settings{}, 0
		}
		urls := rotated(len(r.machines), start, func(i int) string { return fmt.Sprint("http://r", i) })
		transport := must(httphedge.New(r, httphedge.Settings{Hedging: settings, Service: "http://shop", Replicas: urls}))
		return func(ctx context.Context, from *caller) *job {
			word := []byte{byte('a' + from.name%26), byte('a' + from.name/26%26), byte('a' + from.name/676%26)}
			resp, err := transport.RoundTrip(must(http.NewRequestWithContext(ctx, method, fmt.Sprintf("http://shop/items/%s?%d", word, from.number), nil)))
			if err != nil {
				return nil
			}
			defer resp.Body.Close()
			body, _ := io.ReadAll(resp.Body)
			return parseJob(string(body))
		}
	}
}

// dial connects, in memory, to a real gRPC server. A dead replica cannot change its mind on such a
// connection, so it says Unavailable.
func (r *remote) dial(t *testing.T, replica int) *grpc.ClientConn {
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		var call wrapperspb.Int64Value
		if err := stream.RecvMsg(&call); err != nil {
			return err
		}
		answer, err := r.ask(stream.Context(), int(call.GetValue()), replica)
		if err != nil && !errors.Is(err, errRefused) {
			return status.FromContextError(err).Err()
		}
		text := fmt.Sprint(replica, int(answer))
		if answer == good || answer == empty {
			return stream.SendMsg(wrapperspb.String(text))
		}
		return status.Error(map[reply]codes.Code{
			forbidden: codes.PermissionDenied, notFound: codes.NotFound, broken: codes.Internal, tooMany: codes.ResourceExhausted, unreachable: codes.Unavailable,
		}[answer], text)
	}))
	listener := bufconn.Listen(1 << 16)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn := must(grpc.NewClient("passthrough:///replica", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) })))
	t.Cleanup(func() { conn.Close() })
	return conn
}

func throughGRPC(t *testing.T, r *remote) func(context.Context, *caller) *job {
	r.once.Do(func() {
		for i := range r.machines {
			r.conns = append(r.conns, r.dial(t, i))
		}
	})
	conns := rotated(len(r.conns), r.luck.IntN(len(r.conns)), func(i int) *grpc.ClientConn { return r.conns[i] })
	hedger := must(grpchedge.New(grpchedge.Settings{Hedging: inOrder, Methods: []string{method}, Replicas: conns}))
	invoke := func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, options ...grpc.CallOption) error {
		return conn.Invoke(ctx, method, req, reply, options...)
	}
	return func(ctx context.Context, from *caller) *job {
		var text wrapperspb.StringValue
		if err := hedger.Unary(ctx, method, wrapperspb.Int64(int64(from.number)), &text, r.conns[0], invoke); err != nil {
			return parseJob(status.Convert(err).Message())
		}
		return parseJob(text.GetValue())
	}
}

var sample = flag.Uint64("sample", 4, "how many of the generated worlds to play through each adapter")

func TestGeneratedWorldsThroughTheAdapters(t *testing.T) {
	inParallel(t)
	for name, adapter := range map[string]adapter{
		"HTTP": throughHTTP(http.MethodGet), "gRPC": throughGRPC, "Do": throughDo(0), "Gather": throughGather,
	} {
		t.Run(name, func(t *testing.T) {
			play := func(s *service) score { return s.through(t, adapter) }
			sweep(t, *sample, generate, play)
			sweep(t, *sample/2, generateWrong, play)
		})
	}
}
