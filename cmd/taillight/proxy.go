package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/signal"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/taillight/taillight/aggregator/api"
	"github.com/taillight/taillight/hedging"
	"github.com/taillight/taillight/hedging/httphedge"
	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/proxy"
)

type proxyCommand struct {
	Listen  string `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Where to listen (default ${default})."`
	Metrics string `placeholder:"ADDR" help:"Serve /metrics and /healthz at this other address."`
	Record  string `placeholder:"FILE" help:"Add each first attempt to this CSV file, for advise."`

	Replicas     []string      `group:"Replicas" placeholder:"URL" env:"TAILLIGHT_REPLICAS" help:"Servers that can all answer the same requests."`
	Resolve      string        `group:"Replicas" placeholder:"URL" help:"Take each address of this URL's host name as a replica."`
	ResolveEvery time.Duration `group:"Replicas" default:"5s" help:"How often to look that name up."`
	Header       []string      `group:"Replicas" sep:"none" placeholder:"'HOST=NAME: VALUE'" env:"TAILLIGHT_HEADERS" help:"Send a header to one replica alone. Can be repeated."`
	Balance      string        `group:"Replicas" default:"auto" placeholder:"NAME" help:"How to choose a replica, as a scenario's policy.balance does (default ${default})."`
	ReplicaCA    string        `group:"Replicas" name:"replica-ca" placeholder:"FILE" help:"Trust only the authorities in this PEM file for https replicas."`
	ReplicaCert  string        `group:"Replicas" placeholder:"FILE" help:"Show https replicas this client certificate, in PEM."`
	ReplicaKey   string        `group:"Replicas" placeholder:"FILE" help:"The key of that certificate, unless the same file has it."`

	Hedge      []string      `group:"Hedging" sep:"none" placeholder:"ROUTE" help:"Beside GET and HEAD, hedge a route such as 'POST /shops/*/search'. Can be repeated."`
	NeverHedge []string      `group:"Hedging" sep:"none" placeholder:"ROUTE" help:"Do not hedge a route such as 'GET /poll/**'. Can be repeated."`
	HedgeRPC   []string      `group:"Hedging" name:"hedge-rpc" placeholder:"METHOD" help:"Hedge JSON-RPC calls of exactly this method, such as eth_call, on any path. Can be repeated."`
	FirstEvent []string      `group:"Hedging" sep:"none" placeholder:"ROUTE" help:"Race this GET's stream to its first real event, as that of a hedged POST is. Can be repeated."`
	RaceBody   int64         `group:"Hedging" placeholder:"BYTES" help:"Race bodies up to this size (default 65536). With --race-body=-1, headers win and no download resumes."`
	Kind       []string      `group:"Hedging" sep:"none" placeholder:"ROUTE" help:"Learn one delay, and keep one set of metrics, for a route such as 'GET /users/*/orders'. Can be repeated."`
	NoHedge    bool          `group:"Hedging" help:"Send every request once, as for a recording of the service as it is."`
	Delay      time.Duration `group:"Hedging" help:"A fixed wait before each hedge. By default it is learned for each route."`
	Percentile float64       `group:"Hedging" placeholder:"P" help:"The percentile of latency at which to hedge, such as 95."`
	Budget     float64       `group:"Hedging" default:"0.05" help:"The most extra attempts, as a share of requests."`
	MaxHedges  int           `group:"Hedging" default:"2" help:"The most hedges for one request."`
	Tie        bool          `group:"Hedging" help:"Send tied requests. The replicas must run Taillight's middleware."`

	Timeout        time.Duration `group:"Connections" default:"60s" help:"The longest silence of a replica or a client."`
	Drain          time.Duration `group:"Connections" default:"25s" help:"How long requests in flight get after SIGTERM or SIGHUP."`
	PreserveHost   bool          `group:"Connections" help:"Send the client's Host header, not the replica's name."`
	TrustForwarded bool          `group:"Connections" help:"Keep the X-Forwarded and Taillight headers of a proxy in front of this one."`
}

func (c *proxyCommand) Run(ctx context.Context, std *streams) (err error) {
	options, err := c.options()
	if err != nil {
		return badInput(err)
	}
	options.Log = std.log()
	signal.Ignore(syscall.SIGPIPE)       // a reader of the recording or the log may leave
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	var recorder *proxy.Recorder
	if c.Record != "" {
		recorder = proxy.NewRecorder()
		options.Observe = recorder.Observe
	}
	p, err := proxy.New(ctx, options)
	if err != nil {
		return badInput(inTermsOfFlags(err))
	}
	listener, err := listen("--listen", c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := c.checkLoop(listener.Addr().(*net.TCPAddr)); err != nil {
		return badInput(err)
	}
	if recorder != nil {
		// Rows hold no control character, and a write that hangs must not hold the lock of std.out.
		out, header := std.out.(*escapingWriter).to, proxy.RecordHeader
		if c.Record != standardOutput {
			file, err := proxy.OpenRecording(c.Record)
			if err != nil {
				return badInput(fmt.Errorf("--record: %w", err))
			}
			defer file.Close()
			out, header = file, ""
		}
		recorder.Start(out, header, options.Log)
		defer func() { err = errors.Join(err, recorder.Close()) }()
	}

	registry := api.NewRegistry()
	p.Register(registry)
	options.Log.Info("serving", "url", "http://"+listener.Addr().String(), "hedging", !c.NoHedge)
	group, ctx := errgroup.WithContext(ctx)
	untilDrained, drained := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return serveMetrics(untilDrained, c.Metrics, registry, p.Healthy) })
	group.Go(func() error {
		defer drained()
		return p.Serve(ctx, listener)
	})
	return group.Wait()
}

// options checks what the flags say by themselves, and lists every problem.
func (c *proxyCommand) options() (proxy.Options, error) {
	options := proxy.Options{
		Resolve: httphedge.Endpoint{URL: strings.TrimSpace(c.Resolve), Header: http.Header{}}, ResolveEvery: c.ResolveEvery,
		Hedging:    hedging.Settings{Delay: c.Delay, Percentile: c.Percentile, Budget: c.Budget, Max: c.MaxHedges, Tie: c.Tie, Balancer: policy.NewBalancer(c.Balance, nil)},
		RPCMethods: trimmed(c.HedgeRPC), RaceBody: c.RaceBody,
		Timeout: c.Timeout, Drain: c.Drain, PreserveHost: c.PreserveHost, TrustForwarded: c.TrustForwarded,
	}
	for _, replica := range trimmed(c.Replicas) {
		if replica != "" {
			options.Replicas = append(options.Replicas, httphedge.Endpoint{URL: replica, Header: http.Header{}})
		}
	}
	var problems []error
	check := func(ok bool, problem string) {
		if !ok {
			problems = append(problems, errors.New(problem))
		}
	}
	check((len(options.Replicas) == 0) != (options.Resolve.URL == ""), "give either --replicas, such as http://10.0.0.7:8080,http://10.0.0.8:8080, or --resolve")
	check(options.Hedging.Balancer != nil, fmt.Sprintf("--balance (%.80q) must be one of %s", c.Balance, strings.Join(policy.BalancerNames(), ", ")))
	check(c.Budget != 0 && c.MaxHedges != 0, "--budget and --max-hedges must be above 0; to turn hedging off, use --no-hedge")
	check(!c.NoHedge || !c.Tie, "--tie cannot be combined with --no-hedge")
	check(c.ResolveEvery >= 100*time.Millisecond, "--resolve-every must be at least 100ms")
	check(c.Timeout > 0, "--timeout must be above 0")
	check(c.Drain >= 0, "--drain must not be negative")

	routes := func(flag string, texts []string) (routes []proxy.Route) {
		for _, text := range texts {
			route, err := proxy.ParseRoute(text)
			if err == nil && flag == "--hedge" && !route.HasMethod() {
				err = errors.New(`must name the method that is safe to repeat, as in "POST /search"`)
			}
			check(err == nil, fmt.Sprintf("%s (%.80q) %v", flag, text, err))
			routes = append(routes, route)
		}
		return routes
	}
	options.Hedge, options.NeverHedge = routes("--hedge", c.Hedge), routes("--never-hedge", c.NeverHedge)
	options.FirstEvent, options.Kinds = routes("--first-event", c.FirstEvent), routes("--kind", c.Kind)
	if c.NoHedge {
		options.NeverHedge = []proxy.Route{proxy.Everything}
	}
	for i, text := range trimmed(strings.Split(strings.Join(c.Header, "\n"), "\n")) { // the variable has one a line
		check(text == "" || addHeader(text, append([]httphedge.Endpoint{options.Resolve}, options.Replicas...)),
			fmt.Sprintf("--header number %d must be 'HOST=NAME: VALUE', where HOST is the host and port of exactly one replica", i+1))
	}
	var badTLS error
	options.TLS, badTLS = c.tls()
	return options, errors.Join(append(problems, badTLS)...)
}

// tls returns the settings for connections to https replicas.
func (c *proxyCommand) tls() (config *tls.Config, err error) {
	config = new(tls.Config)
	switch first := strings.TrimSpace(c.Resolve + strings.Join(c.Replicas, "")); { // all have the same scheme
	case c.ReplicaKey != "" && c.ReplicaCert == "":
		return nil, errors.New("--replica-key needs --replica-cert")
	case c.ReplicaCA+c.ReplicaCert != "" && strings.HasPrefix(strings.ToLower(first), "http:"):
		return nil, errors.New("--replica-ca and --replica-cert need replicas whose URLs begin with https://")
	}
	if c.ReplicaCA != "" {
		if config.RootCAs, err = proxy.ReadRoots(c.ReplicaCA); err != nil {
			return nil, fmt.Errorf("--replica-ca: %w", err)
		}
	}
	if c.ReplicaCert != "" {
		if config.GetClientCertificate, err = proxy.ClientCertificate(c.ReplicaCert, cmp.Or(c.ReplicaKey, c.ReplicaCert)); err != nil {
			return nil, fmt.Errorf("--replica-cert and --replica-key: %w", err)
		}
	}
	return config, nil
}

// addHeader gives a --header to its replica, and reports whether it names exactly one.
func addHeader(text string, replicas []httphedge.Endpoint) bool {
	host, header, _ := strings.Cut(text, "=")
	name, value, ok := strings.Cut(header, ":")
	named := 0
	for _, replica := range replicas {
		if isAt(replica.URL, strings.TrimSpace(host)) {
			replica.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
			named++
		}
	}
	return ok && named == 1
}

// isAt reports whether a URL has this host and port. Either may leave out the scheme's usual port.
func isAt(replica, host string) bool {
	u, err := url.Parse(replica)
	if err != nil || u.Host == "" {
		return false
	}
	given := &url.URL{Scheme: u.Scheme, Host: host}
	return strings.EqualFold(u.Hostname(), given.Hostname()) && proxy.Port(u) == proxy.Port(given)
}

// checkLoop refuses the easy slip of listing the proxy's own port, which would pass a request round without end.
func (c *proxyCommand) checkLoop(own *net.TCPAddr) error {
	for _, replica := range append([]string{c.Resolve}, c.Replicas...) {
		u, err := url.Parse(replica)
		if err != nil || u.Host == "" || proxy.Port(u) != strconv.Itoa(own.Port) {
			continue
		}
		ip := net.ParseIP(strings.Replace(strings.ToLower(u.Hostname()), "localhost", "127.0.0.1", 1))
		if ip.Equal(own.IP) || ip.IsLoopback() && own.IP.IsUnspecified() {
			return fmt.Errorf("the replica %s is this proxy itself; choose another port with --listen", u.Host)
		}
	}
	return nil
}

var (
	endpointIndex = regexp.MustCompile(`httphedge: Endpoints\[(\d+)\]`)
	methodIndex   = regexp.MustCompile(`httphedge: RPCMethods\[\d+\]`)
)

// inTermsOfFlags rewrites the library's errors, which name fields.
func inTermsOfFlags(err error) error {
	text := endpointIndex.ReplaceAllStringFunc(err.Error(), func(field string) string {
		index, _ := strconv.Atoi(endpointIndex.FindStringSubmatch(field)[1])
		return fmt.Sprint("replica number ", index+1)
	})
	return errors.New(strings.NewReplacer(
		"hedging: Delay", "--delay", "hedging: Percentile", "--percentile", "hedging: Budget", "--budget", "hedging: Max", "--max-hedges",
		"when Delay", "when --delay", "20 * time.Millisecond", "20ms",
	).Replace(methodIndex.ReplaceAllString(text, "--hedge-rpc")))
}
