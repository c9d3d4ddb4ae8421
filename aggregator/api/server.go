// Package api is the aggregator's HTTP face, the lab that lends out its settings, and
// a client for both.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
)

// What a client may take of the server.
const (
	headerTimeout  = 5 * time.Second
	requestTimeout = 15 * time.Second // to send the whole request
	replyTimeout   = requestTimeout + fanout.MaxDeadline + 5*time.Second
	idleTimeout    = time.Minute
	maxHeaderBytes = 16 << 10
	maxConnections = 16384

	// shutdownTimeout covers the slowest request that the default settings allow.
	shutdownTimeout = requestTimeout + fanout.PatientDeadline
)

// Options configures a Server.
type Options struct {
	// Lab lets experiments change the settings.
	Lab bool
	// Hosts are the names, besides localhost and IP addresses, that a lab answers to.
	Hosts []string
	// Store, if set, keeps quarantines and rechecks partial answers.
	Store Store
	// Page, if set, serves every path that the API does not.
	Page http.Handler
	// Registry is served at /metrics, with the aggregator's metrics added. Nil makes a new one.
	Registry *prometheus.Registry
	// Log defaults to silence.
	Log *slog.Logger
}

// Server is an http.Handler over an aggregator.
type Server struct {
	http.Handler
	aggregator *aggregator.Aggregator
	options    Options
	lab        *lab
	bodies     *bodies
}

// NewServer returns a server for the aggregator.
func NewServer(a *aggregator.Aggregator, options Options) *Server {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	if options.Registry == nil {
		options.Registry = NewRegistry()
	}
	a.Register(options.Registry)
	s := &Server{aggregator: a, options: options, lab: newLab(a, options.Log), bodies: newBodies()}

	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/classify", s.classify)
	routes.HandleFunc("GET /v1/verdicts/{id}", s.verdict)
	routes.HandleFunc("GET /v1/status", s.status)
	routes.HandleFunc("POST /v1/lab/leases", s.leases)
	routes.HandleFunc("PUT /v1/lab/leases/{id}", s.leases)
	routes.HandleFunc("DELETE /v1/lab/leases/{id}", s.leases)

	// Probes and scrapers come by whatever name their network uses, and only read.
	root := http.NewServeMux()
	root.Handle("GET /metrics", promhttp.HandlerFor(options.Registry, promhttp.HandlerOpts{}))
	root.HandleFunc("GET /healthz", s.health)
	root.Handle("/v1/", s.guard(routes))
	if options.Page != nil {
		root.Handle("/", s.guard(options.Page))
	}
	s.Handler = root
	return s
}

// NewRegistry returns a registry that holds the Go runtime's and the process's metrics.
func NewRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// Serve answers on the listener until ctx ends, finishes the requests in flight, and
// ends any experiment.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer s.lab.close()
	return Serve(ctx, listener, s)
}

// Serve runs any handler with the limits that cut off slow clients. When ctx ends, it
// finishes the requests in flight.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout,
		WriteTimeout: replyTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(netutil.LimitListener(listener, maxConnections)) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	return errors.Join(server.Shutdown(ctx), server.Close())
}

// Status is the reply to GET /v1/status.
type Status struct {
	fanout.Status
	Lab      bool            `json:"lab"`
	Defaults fanout.Settings `json:"defaults"`
	// Holder is the experiment that holds the settings, if one does.
	Holder string `json:"holder,omitempty"`
	// Secret says that the Settings are left empty, because a drill holds them.
	Secret bool `json:"secret,omitempty"`
}

func (s *Server) status(w http.ResponseWriter, _ *http.Request) {
	before := s.lab.current.Load() // a lease may begin or end while the settings are read
	status := Status{Status: s.aggregator.Status(), Lab: s.options.Lab, Defaults: s.aggregator.Defaults(), Holder: before.holder}
	if status.Secret = before.secret || s.lab.current.Load().secret; status.Secret {
		status.Settings = fanout.Settings{}
	}
	reply(w, http.StatusOK, status)
}

func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	if !s.aggregator.Status().Ready {
		fail(w, http.StatusServiceUnavailable, "some shard has no node that can be reached")
		return
	}
	reply(w, http.StatusOK, map[string]string{"status": "ok"})
}

// failure is the body of every reply that is no success.
type failure struct {
	Error string `json:"error"`
}

func fail(w http.ResponseWriter, code int, message string) {
	if code == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	reply(w, code, failure{message})
}

func reply[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has left
}
