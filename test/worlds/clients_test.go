package worlds

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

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

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// listed returns a value for each replica that the client is told of. The seed chooses the first.
func listed[R any](s *servers, replica func(int) R) []R {
	if s.unlisted {
		return nil
	}
	return rotated(s.replicas, rand.New(rand.NewPCG(s.seed, 0)).IntN(s.replicas), replica)
}

// plain is round robin, with no remedy.
func plain(_ *testing.T, s *servers) client {
	return func(ctx context.Context, call int) bool {
		answer, err := s.handle(ctx, call%s.replicas, call)
		return err == nil && answer == good
	}
}

// viaDo has no Judge, so it knows a wrong answer only by its speed.
func viaDo(_ *testing.T, s *servers) client {
	hedger := must(hedging.New(inOrder, listed(s, func(i int) int { return i + 1 })...))
	return func(ctx context.Context, call int) bool {
		answer, err := hedging.Do(ctx, hedger, "get", func(ctx context.Context, replica int) (reply, error) {
			return s.handle(ctx, replica-1, call)
		})
		return err == nil && answer == good
	}
}

// respond is an HTTP replica's status and body.
func (s *servers) respond(req *http.Request, replica int) (code int, body string, err error) {
	answer, err := s.handle(req.Context(), replica, must(strconv.Atoi(req.URL.Query().Get("call"))))
	return [...]int{good: 200, forbidden: 403, notFound: 404, empty: 200}[answer], [...]string{good: "item", forbidden: "no", notFound: "none", empty: ""}[answer], err
}

// RoundTrip serves the hosts r0, r1 and so on in memory. Any other host is the load balancer.
func (s *servers) RoundTrip(req *http.Request) (*http.Response, error) {
	replica := -1
	_, _ = fmt.Sscanf(req.URL.Host, "r%d", &replica)
	code, body, err := s.respond(req, replica)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: code, Header: http.Header{}, ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)), Request: req,
	}, nil
}

func viaHTTP(_ *testing.T, s *servers) client {
	urls := listed(s, func(i int) string { return fmt.Sprint("http://r", i) })
	return getter(must(httphedge.New(s, httphedge.Settings{Hedging: inOrder, Replicas: urls})), append(urls, "http://balancer")[0])
}

func getter(transport http.RoundTripper, url string) client {
	return func(ctx context.Context, call int) bool {
		resp, err := transport.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint(url, "/item?call=", call), nil)))
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return string(body) == "item"
	}
}

const method = "/shop.Items/Get"

// dial returns a connection, in memory, to a real gRPC server.
func (s *servers) dial(t *testing.T, replica int, options ...grpc.DialOption) *grpc.ClientConn {
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		var call wrapperspb.Int64Value
		if err := stream.RecvMsg(&call); err != nil {
			return err
		}
		switch answer, err := s.handle(stream.Context(), replica, int(call.GetValue())); {
		case err != nil:
			return status.FromContextError(err).Err()
		case answer == forbidden:
			return status.Error(codes.Unimplemented, "no such method")
		case answer == notFound:
			return status.Error(codes.NotFound, "no such item")
		default:
			return stream.SendMsg(wrapperspb.Bool(answer == good))
		}
	}))
	listener := bufconn.Listen(1 << 16)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn := must(grpc.NewClient("passthrough:///replica", append(options, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))...))
	t.Cleanup(func() { conn.Close() })
	return conn
}

func viaGRPC(t *testing.T, s *servers) client {
	hedger := must(grpchedge.New(grpchedge.Settings{
		Hedging: inOrder, Methods: []string{method}, Replicas: listed(s, func(i int) *grpc.ClientConn { return s.dial(t, i) }),
	}))
	conn := s.dial(t, -1, grpc.WithChainUnaryInterceptor(hedger.Unary))
	return func(ctx context.Context, call int) bool {
		var right wrapperspb.BoolValue
		return conn.Invoke(ctx, method, wrapperspb.Int64(int64(call)), &right) == nil && right.GetValue()
	}
}
