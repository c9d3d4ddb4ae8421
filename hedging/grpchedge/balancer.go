package grpchedge

import (
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/balancer"
	"google.golang.org/grpc/balancer/endpointsharding"
	"google.golang.org/grpc/balancer/pickfirst"
	"google.golang.org/grpc/connectivity"

	"github.com/taillight/taillight/hedging"
)

// BalancerName is the gRPC balancer through which Interceptor.NewClient follows a resolver.
// It is round_robin, except that it sends each attempt of a hedged call where the hedger says.
const BalancerName = "taillight"

func init() { balancer.Register(followerBuilder{}) }

type followerBuilder struct{}

func (followerBuilder) Name() string { return BalancerName }

func (followerBuilder) Build(cc balancer.ClientConn, opts balancer.BuildOptions) balancer.Balancer {
	f := &follower{ClientConn: cc}
	return healthChecked{endpointsharding.NewBalancer(f, opts, balancer.Get(pickfirst.Name).Build, endpointsharding.Options{})}
}

// healthChecked lets a service config turn on gRPC's health checks, as round_robin does.
type healthChecked struct{ balancer.Balancer }

func (b healthChecked) UpdateClientConnState(state balancer.ClientConnState) error {
	return b.Balancer.UpdateClientConnState(balancer.ClientConnState{ResolverState: pickfirst.EnableHealthListener(state.ResolverState)})
}

// follower keeps a hedger's replicas equal to the addresses that are ready. gRPC builds balancers
// by name, and again after an idle time, so a follower meets its hedger in the first hedged call.
type follower struct {
	balancer.ClientConn
	hedger atomic.Pointer[hedging.Hedger[replica]]

	mu    sync.Mutex
	ready []replica
}

// UpdateState is called whenever an address comes, goes or changes its state.
func (f *follower) UpdateState(state balancer.State) {
	p := &picker{follower: f, inTurn: state.Picker, byAddress: map[string]balancer.Picker{}}
	for _, child := range endpointsharding.ChildStatesFromPicker(state.Picker) {
		p.connecting = p.connecting || child.State.ConnectivityState == connectivity.Connecting || child.State.ConnectivityState == connectivity.Idle
		if child.State.ConnectivityState == connectivity.Ready && len(child.Endpoint.Addresses) > 0 {
			address := child.Endpoint.Addresses[0].Addr
			p.byAddress[address], p.ready = child.State.Picker, append(p.ready, replica{address: address})
		}
	}
	f.ClientConn.UpdateState(balancer.State{ConnectivityState: state.ConnectivityState, Picker: p})
	f.mu.Lock()
	f.ready = p.ready
	f.mu.Unlock()
	f.publish()
}

// publish leaves the old list while nothing is ready. Attempts then wait or fail as
// gRPC decides, with its own account of the cause.
func (f *follower) publish() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if hedger := f.hedger.Load(); hedger != nil && len(f.ready) > 0 {
		hedger.SetReplicas(f.ready...)
	}
}

type picker struct {
	follower   *follower
	inTurn     balancer.Picker
	ready      []replica
	byAddress  map[string]balancer.Picker
	connecting bool // a further address may soon be ready
}

// resultKey finds an attempt's *result in its context.
type resultKey struct{}

func (p *picker) Pick(info balancer.PickInfo) (balancer.PickResult, error) {
	r, _ := info.Ctx.Value(resultKey{}).(*result)
	// Credentials may make a call of their own with an attempt's context, on another connection.
	if r == nil || r.exchange.method != info.FullMethodName || len(p.ready) == 0 {
		return p.inTurn.Pick(info)
	}
	if hedger := r.exchange.interceptor.hedger; p.follower.hedger.Load() == nil && p.follower.hedger.CompareAndSwap(nil, hedger) {
		p.follower.publish()
	}
	address, ok := r.exchange.place(r, p)
	if !ok {
		return balancer.PickResult{}, balancer.ErrNoSubConnAvailable // gRPC asks again when a state changes
	}
	return p.byAddress[address].Pick(info)
}

// place returns the address that the hedger chose, unless that is not ready or the call has been
// there. Both can happen while the list changes. It then takes the next one that will do, or
// reports that the attempt should wait for one that is connecting.
func (x *exchange) place(r *result, p *picker) (address string, ok bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	// gRPC may pick more than once for an attempt.
	x.placed = slices.DeleteFunc(x.placed, func(other *result) bool { return other == r })
	fits := func(address string) bool {
		return p.byAddress[address] != nil && !slices.ContainsFunc(x.placed, func(other *result) bool { return other.address == address })
	}
	if address = r.replica.address; !fits(address) {
		turn := int(x.interceptor.turn.Add(1) % uint32(len(p.ready)))
		for n := 0; n < len(p.ready) && !fits(address); n++ {
			address = p.ready[(turn+n)%len(p.ready)].address
		}
		if !fits(address) && p.connecting {
			return "", false
		}
	}
	r.address, x.placed = address, append(x.placed, r)
	return address, true
}
