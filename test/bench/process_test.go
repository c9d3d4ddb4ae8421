package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/api"
	"github.com/taillight/taillight/backends"
)

// Servers are processes of their own: this test binary, started again in a role.
const roleVariable = "BENCH_ROLE"

var roles = map[string]func(net.Listener) error{
	"node": serveNode, "aggregator": serveAggregator, "grpc": serveGRPC, "http1": serveHTTP,
	"echo": serveEcho, "nothing": serveNothing, "taillight": serveAlone, "nodes": serveManyNodes,
}

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println(listener.Addr())
	go func() { log.Fatal(roles[role](listener)) }()
	_, _ = io.Copy(io.Discard, os.Stdin) // ends when the parent does, however it does
}

func serveNode(listener net.Listener) error {
	return must(backends.NewNode(backends.NodeOptions{Lab: true})).Serve(listener)
}

// serveManyNodes starts nodes on ports of their own, and tells each caller their addresses.
func serveManyNodes(listener net.Listener) error {
	local := must(backends.StartLocal(must(strconv.Atoi(os.Getenv("BENCH_COUNT"))), 0, true))
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		fmt.Fprintln(conn, strings.Join(local.Addresses, " "))
		_ = conn.Close()
	}
}

func serveAggregator(listener net.Listener) error {
	a := must(aggregator.New(aggregator.Options{Nodes: strings.Split(os.Getenv("BENCH_NODES"), ",")}))
	if err := a.Await(context.Background()); err != nil {
		return err
	}
	return api.NewServer(a, api.Options{Lab: true}).Serve(context.Background(), listener)
}

type process struct {
	*os.Process
	address string
}

func startProcess(tb testing.TB, role string, env ...string) process {
	tb.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = slices.Concat(os.Environ(), env, []string{roleVariable + "=" + role}), os.Stderr
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = stdin.Close()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return process{cmd.Process, strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n')))}
}

// startThree starts three servers, and returns their addresses too.
func startThree(tb testing.TB, role string, env ...string) (servers []process, addresses []string) {
	tb.Helper()
	for range 3 {
		server := startProcess(tb, role, env...)
		servers, addresses = append(servers, server), append(addresses, server.address)
	}
	return servers, addresses
}

// tune gives this process the tuning that every side gets, and returns the same for its
// servers. Four processes on few cores do best with one thread each.
func tune(tb testing.TB) (env []string) {
	threads, percent := runtime.GOMAXPROCS(1), debug.SetGCPercent(400)
	tb.Cleanup(func() {
		runtime.GOMAXPROCS(threads)
		debug.SetGCPercent(percent)
	})
	return []string{"GOMAXPROCS=1", "GOGC=400"}
}

// startAggregator returns an aggregator in this process with the service's defaults,
// auto among them, once all its nodes are up.
func startAggregator(tb testing.TB, nodes []string, shards int) *aggregator.Aggregator {
	tb.Helper()
	a := must(aggregator.New(aggregator.Options{Nodes: nodes, Shards: shards}))
	tb.Cleanup(a.Close)
	for end := time.Now().Add(10 * time.Second); slices.Contains(a.Status().NodesUp, false); time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			tb.Fatal("the nodes did not come up")
		}
	}
	return a
}
