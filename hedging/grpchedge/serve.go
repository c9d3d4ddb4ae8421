package grpchedge

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/taillight/taillight/hedging/internal/gate"
	"github.com/taillight/taillight/hedging/policy"
)

// ServerSettings configure a Server. Only Workers is required.
type ServerSettings struct {
	// Workers is how many unary calls may be in the handlers at once.
	Workers int

	// Queue is how many more may wait. Zero means 1,000, and -1 means none.
	Queue int

	// Peers are connections to the servers that may hold the other copy of a tied call, with the
	// hosts and ports that clients use. This server may be among them. It calls no other
	// address, whatever a call says. They stay the caller's to close. Nil turns ties off.
	Peers []*grpc.ClientConn

	// Exempt reports whether a method, such as "/grpc.health.v1.Health/Check", runs at once
	// and needs no worker. Nil exempts none.
	Exempt func(fullMethod string) bool
}

// ServerStats counts calls as Started, Dropped (the twin started first), Late, Overloaded or
// Cancelled, and has those Waiting and Busy now. UnlistedTwins and LostNews count the ties that
// did not work, because the twin's server was not listed or could not be told.
type ServerStats = gate.Stats

// Server gives unary handlers a bounded number of workers and a bounded queue. It refuses a call
// as soon as it cannot be answered in time, lets hedges wait behind other calls, and drops a tied
// copy whose twin has started. A refusal has the code Unavailable, and means that the handler was
// not called. Streams pass it by. A Server is safe for concurrent use.
type Server struct {
	gate   *gate.Gate
	exempt func(string) bool
}

const (
	tiesService   = "taillight.v1.Ties"
	startedMethod = "/" + tiesService + "/Started"
)

// NewServer returns a server's queue. Pass its Unary method to grpc.ChainUnaryInterceptor and,
// for ties, call Register too.
func NewServer(settings ServerSettings) (*Server, error) {
	g, err := gate.New("grpchedge", settings.Workers, settings.Queue)
	s := &Server{gate: g, exempt: settings.Exempt}
	if err := errors.Join(err, s.SetPeers(settings.Peers...)); err != nil {
		return nil, err
	}
	return s, nil
}

// SetPeers replaces ServerSettings.Peers. After an error the old list stays.
func (s *Server) SetPeers(peers ...*grpc.ClientConn) error {
	var problems []error
	sends := map[string]gate.Send{}
	for n, conn := range peers {
		if conn == nil || sends[peerName(conn.Target())] != nil {
			problems = append(problems, fmt.Errorf("grpchedge: Peers[%d] is nil, or has the target of an earlier peer", n))
			continue
		}
		sends[peerName(conn.Target())] = func(ctx context.Context, ids string) error {
			return conn.Invoke(metadata.AppendToOutgoingContext(ctx, startedKey, ids), startedMethod, &emptypb.Empty{}, &emptypb.Empty{})
		}
	}
	if len(problems) == 0 {
		s.gate.SetPeers(sends)
	}
	return errors.Join(problems...)
}

// Stats returns what has happened to calls so far.
func (s *Server) Stats() ServerStats { return s.gate.Stats() }

// Unary is a grpc.UnaryServerInterceptor. A call holds its worker until the handler returns.
func (s *Server) Unary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if info.FullMethod == startedMethod || s.exempt != nil && s.exempt(info.FullMethod) {
		return handler(ctx, req)
	}
	// Other gRPC libraries mark their hedges and retries alike, with a count of earlier attempts.
	role, earlier := incoming(ctx, roleKey), incoming(ctx, previousAttemptsKey)
	hedge := role == policy.Hedge.String() || role == "" && earlier != "" && earlier != "0"

	visit, why := s.gate.Enter(ctx, gate.Arrival{Hedge: hedge, Tie: incoming(ctx, tieKey)})
	if visit == nil {
		if err := ctx.Err(); err != nil {
			return nil, status.FromContextError(err).Err()
		}
		// This fails only if the call has already ended.
		_ = grpc.SetTrailer(ctx, metadata.Pairs(refusedKey, why.String()))
		return nil, status.Error(codes.Unavailable, gate.Explain(why))
	}
	defer s.gate.Leave(visit)
	return handler(ctx, req)
}

// Register adds the service by which peers say that a tied copy has started. Its calls pass
// through the server's interceptors, so any authentication applies to peers too.
func (s *Server) Register(server grpc.ServiceRegistrar) {
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: tiesService,
		HandlerType: (*any)(nil),
		Methods:     []grpc.MethodDesc{{MethodName: "Started", Handler: s.handleStarted}},
	}, s)
}

//nolint:revive // gRPC fixes the order of the parameters
func (s *Server) handleStarted(_ any, ctx context.Context, decode func(any) error, interceptor grpc.UnaryServerInterceptor) (any, error) {
	req := &emptypb.Empty{}
	if err := decode(req); err != nil {
		return nil, err
	}
	if interceptor == nil {
		return s.hear(ctx, req)
	}
	return interceptor(ctx, req, &grpc.UnaryServerInfo{Server: s, FullMethod: startedMethod}, s.hear)
}

func (s *Server) hear(ctx context.Context, _ any) (any, error) {
	if err := s.gate.Heard(incoming(ctx, startedKey)); err != nil {
		return nil, status.Error(codes.InvalidArgument, startedKey+" "+err.Error())
	}
	return &emptypb.Empty{}, nil
}
