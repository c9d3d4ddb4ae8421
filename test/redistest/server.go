// Package redistest runs a real redis-server for a test, and lets the test break it.
package redistest

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/taillight/taillight/test/porttest"
)

// Server is a redis-server with an append-only file that is synced each second.
type Server struct {
	// URL reaches the server. Client is a connection for the test's own use.
	URL    string
	Client *redis.Client

	tb      testing.TB
	dir     string
	args    []string
	process *exec.Cmd
}

// Start runs a server until the test ends, with any further arguments of redis-server.
// It listens on a Unix socket, which nothing else can take while it restarts. Without
// the program the test is skipped, except in CI.
func Start(tb testing.TB, args ...string) *Server {
	tb.Helper()
	dir := shortDir(tb)
	socket := filepath.Join(dir, "socket")
	return start(tb, dir, "unix://"+socket, append([]string{"--port", "0", "--unixsocket", socket}, args...))
}

// StartTCP is Start on a loopback port.
func StartTCP(tb testing.TB, args ...string) *Server {
	tb.Helper()
	address := porttest.Reserve(tb)
	host, port, _ := net.SplitHostPort(address)
	return start(tb, shortDir(tb), "redis://"+address, append([]string{"--bind", host, "--port", port}, args...))
}

// shortDir is a TempDir whose name leaves room for a socket's.
func shortDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "redis")
	check(tb, err)
	tb.Cleanup(func() { check(tb, os.RemoveAll(dir)) })
	return dir
}

// silenceDriver stops go-redis from printing each dial that comes before a server is up.
var silenceDriver = sync.OnceFunc(logging.Disable)

func start(tb testing.TB, dir, url string, args []string) *Server {
	tb.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil && os.Getenv("CI") != "true" {
		tb.Skip("this test needs redis-server, version 7 or later")
	}
	options, err := redis.ParseURL(url)
	check(tb, err)
	silenceDriver()
	options.MaxRetries, options.DialerRetries, options.PoolSize, options.ReadTimeout = -1, 1, 1000, time.Minute
	s := &Server{URL: url, Client: redis.NewClient(options), tb: tb, dir: dir}
	s.args = append([]string{"--dir", dir, "--logfile", "log", "--save", "", "--appendonly", "yes", "--appendfsync", "everysec"}, args...)
	tb.Cleanup(func() {
		_ = s.Client.Close()
		s.Kill()
	})
	s.Restart()
	return s
}

// Kill ends the server as kill -9 does. It waits for any child that was rewriting the append-only file.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

// Restart kills the server if it runs, and returns once a new one has loaded its data.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Kill()
	process := exec.Command("redis-server", s.args...)
	process.Stdout = io.Discard // Wait then lasts until the server's children have closed this pipe too
	check(s.tb, process.Start())
	s.process = process
	Eventually(s.tb, "Redis answers", func() bool {
		err := s.Client.Ping(context.Background()).Err()
		return err == nil || redis.IsAuthError(err)
	})
}

// RestartEmpty is Restart without the data.
func (s *Server) RestartEmpty() {
	s.tb.Helper()
	s.Kill()
	check(s.tb, os.RemoveAll(filepath.Join(s.dir, "appendonlydir")))
	s.Restart()
}

// File returns the path of the append-only file, which must not be in the middle of a rewrite.
func (s *Server) File() string {
	s.tb.Helper()
	files, _ := filepath.Glob(filepath.Join(s.dir, "appendonlydir", "*.incr.aof"))
	if len(files) != 1 {
		s.tb.Fatalf("append-only files: %v", files)
	}
	return files[0]
}

// Mark notes how far the append-only file reaches. The function that it returns restarts
// the server with nothing after that point, as a power cut might. The server must run
// with --appendfsync always, and must not rewrite its file in between.
func (s *Server) Mark() (rollBack func()) {
	s.tb.Helper()
	file := s.File()
	info, err := os.Stat(file)
	check(s.tb, err)
	return func() {
		s.Kill()
		check(s.tb, os.Truncate(file, info.Size()))
		s.Restart()
	}
}

// Len returns the length of a stream.
func (s *Server) Len(stream string) int {
	s.tb.Helper()
	n, err := s.Client.XLen(context.Background(), stream).Result()
	check(s.tb, err)
	return int(n)
}

// Field returns one field of every entry of a stream, in order; "" where it is absent.
func (s *Server) Field(stream, name string) []string {
	s.tb.Helper()
	entries, err := s.Client.XRange(context.Background(), stream, "-", "+").Result()
	check(s.tb, err)
	values := make([]string, len(entries))
	for i, entry := range entries {
		values[i], _ = entry.Values[name].(string)
	}
	return values
}

// Add appends an entry of names and values, and returns its id.
func (s *Server) Add(stream, id string, fields ...string) string {
	s.tb.Helper()
	id, err := s.Client.XAdd(context.Background(), &redis.XAddArgs{Stream: stream, ID: id, Values: fields}).Result()
	check(s.tb, err)
	return id
}

// Eventually waits for a condition, for far longer than any should take.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > 90*time.Second {
			tb.Fatalf("waited in vain until %s", what)
		}
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
