package grpchedge

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/taillight/taillight/hedging"
)

func TestTheListChangesInPlace(t *testing.T) {
	first, second := serve(t, says("a")), serve(t, says("b"))
	a, b := dial(t, first), dial(t, second)
	conn, interceptor := dialHedged(t, first, Settings{Hedging: patient, Replicas: []*grpc.ClientConn{a}})
	expect := func(want string, replicas ...*grpc.ClientConn) {
		t.Helper()
		if err := interceptor.SetReplicas(replicas...); err != nil {
			t.Fatal(err)
		}
		if got, err := ask(t.Context(), conn, "x"); got != want || want == "" && (status.Code(err) != codes.Unavailable || !errors.Is(err, hedging.ErrNoReplicas)) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
	expect("a", a)
	expect("")
	expect("b", b)
	expect("b", b)
	if err := interceptor.SetReplicas(a, nil); err == nil {
		t.Error("a nil connection was taken")
	}
	if got := interceptor.Stats().Replicas; len(got) != 1 || got[second].Answered != 2 {
		t.Errorf("%+v", got)
	}
}

func TestAnEmptyListIsNotTheSameAsNone(t *testing.T) {
	conn, _ := dialHedged(t, serve(t, echo), Settings{Replicas: []*grpc.ClientConn{}})
	if _, err := ask(t.Context(), conn, "x"); !errors.Is(err, hedging.ErrNoReplicas) {
		t.Errorf("got %v", err)
	}
}

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }

func TestAConnectionsCredentialsStayOnIt(t *testing.T) {
	seen := make(chan string, 2)
	provider := func(name string) (string, grpc.DialOption) {
		return serve(t, func(ctx context.Context, _ string) (string, error) {
			seen <- name + " got " + strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",")
			return "", status.Error(codes.Unavailable, "")
		}), grpc.WithPerRPCCredentials(bearer(name))
	}
	a, ownA := provider("a")
	b, ownB := provider("b")
	interceptor := newInterceptor(t, Settings{Hedging: patient, Replicas: []*grpc.ClientConn{dial(t, a, ownA), dial(t, b, ownB)}})
	_, _ = ask(t.Context(), dial(t, a, ownA, grpc.WithChainUnaryInterceptor(interceptor.Unary)), "x")
	if got := slices.Sorted(slices.Values([]string{<-seen, <-seen})); !slices.Equal(got, []string{"a got a", "b got b"}) {
		t.Errorf("%q", got)
	}
}

func resolved(addresses ...string) (state resolver.State) {
	for _, address := range addresses {
		state.Addresses = append(state.Addresses, resolver.Address{Addr: address})
	}
	return state
}

func TestNewClientFollowsItsResolver(t *testing.T) {
	frozen, a, b := serve(t, stall), serve(t, says("a")), serve(t, says("b"))
	names := manual.NewBuilderWithScheme("test")
	names.InitialState(resolved(frozen, a))
	interceptor := newInterceptor(t, Settings{Hedging: eager})
	conn, err := interceptor.NewClient("test:///shop", grpc.WithResolvers(names), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// With one hedge, a call is answered only if that goes to another address.
	settle := func(want string, addresses ...string) {
		t.Helper()
		slices.Sort(addresses)
		for inRow := 0; inRow < 20; inRow++ {
			got, err := ask(ctx, conn, "x")
			if ctx.Err() != nil {
				t.Fatalf("got %q, %v, %+v", got, err, interceptor.Stats())
			}
			if got != want || !slices.Equal(slices.Sorted(maps.Keys(interceptor.Stats().Replicas)), addresses) {
				inRow = 0
			}
		}
	}
	if _, err := ask(ctx, conn, "x"); err != nil {
		t.Fatal(err)
	}
	settle("a", frozen, a)
	before := interceptor.Stats().Replicas[a].Answered
	names.UpdateState(resolved(a))
	settle("a", a)
	if after := interceptor.Stats().Replicas[a].Answered; after < before+20 {
		t.Errorf("the counts of a replica that stayed went from %d to %d", before, after)
	}
	names.UpdateState(resolved(b))
	settle("b", b)
	if got, err := ask(ctx, conn, "x", Repeatable(false)); got != "b" {
		t.Errorf("a call that is not hedged got %q, %v", got, err)
	}
	names.UpdateState(resolved())
	if _, err := ask(ctx, conn, "x"); status.Code(err) != codes.Unavailable {
		t.Errorf("with no addresses: %v", err)
	}
	names.UpdateState(resolved(a))
	settle("a", a)

	if _, err := interceptor.NewClient("test:///other"); !errors.Is(err, errTwoSources) || !errors.Is(interceptor.SetReplicas(conn), errTwoSources) {
		t.Errorf("a second source of replicas: %v", err)
	}
}

func TestANewClientsHedgeWaitsForAnAddressThatIsStillConnecting(t *testing.T) {
	arrived := make(chan struct{})
	stalled := sync.OnceFunc(func() { time.AfterFunc(50*time.Millisecond, func() { close(arrived) }) })
	frozen, well := serve(t, func(ctx context.Context, text string) (string, error) {
		stalled()
		return stall(ctx, text)
	}), serve(t, echo)
	names := manual.NewBuilderWithScheme("test")
	names.InitialState(resolved(frozen, well))
	conn, err := newInterceptor(t, Settings{Hedging: eager}).NewClient("test:///shop", grpc.WithResolvers(names), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			if address == well {
				<-arrived
			}
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if got, err := ask(ctx, conn, "x"); got != "x" {
		t.Errorf("got %q, %v", got, err)
	}
}

// tokenService gets each call's credentials by a gRPC call of its own, with the attempt's context.
type tokenService struct{ conn *grpc.ClientConn }

func (s tokenService) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	token := new(wrapperspb.StringValue)
	err := s.conn.Invoke(ctx, put, wrapperspb.String("token"), token)
	return map[string]string{"authorization": token.GetValue()}, err
}

func (tokenService) RequireTransportSecurity() bool { return false }

func TestACallWithinAnAttemptLeavesTheReplicasAlone(t *testing.T) {
	follow := func(address string, opts ...grpc.DialOption) (*grpc.ClientConn, *Interceptor) {
		interceptor := newInterceptor(t, Settings{Hedging: patient})
		conn, err := interceptor.NewClient("passthrough:///"+address, append(opts, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		return conn, interceptor
	}
	tokens, _ := follow(serve(t, echo))
	shop := serve(t, says("a"))
	conn, interceptor := follow(shop, grpc.WithPerRPCCredentials(tokenService{tokens}))
	got, err := ask(t.Context(), conn, "x")
	if replicas := slices.Collect(maps.Keys(interceptor.Stats().Replicas)); got != "a" || !slices.Equal(replicas, []string{shop}) {
		t.Errorf("got %q, %v; the replicas are %q, want %s", got, err, replicas, shop)
	}
}
