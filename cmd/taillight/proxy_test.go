//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/taillight/taillight/hedging/httphedge"
)

func TestProxyRecordsForAdviseAndStopsOnSIGTERM(t *testing.T) {
	key := strings.Repeat("k", 12)
	replica := func(path, header string) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.URL.Path, path+"/items/") || r.Header.Get("X-Plan") != header {
				w.WriteHeader(http.StatusForbidden)
			}
		}))
		t.Cleanup(server.Close)
		return server
	}
	a, b := replica("/"+key, ""), replica("", key+"=,")
	recording := filepath.Join(t.TempDir(), "calls.csv")
	proxy, err := startDaemon("proxy", "--listen", "127.0.0.1:0", "--no-hedge", "--record", recording,
		"--replicas", a.URL+"/"+key+", "+b.URL, "--header", b.Listener.Addr().String()+"=X-Plan: "+key+"=,")
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.kill()
	const requests = 1000
	for i := range requests {
		resp, err := a.Client().Get(fmt.Sprintf("http://%s/items/%d?key=%s", proxy.address, i, key))
		if err != nil || resp.StatusCode != http.StatusOK {
			t.Fatalf("got %v, %v", resp, err)
		}
		resp.Body.Close()
	}
	if err := proxy.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := proxy.Wait(); err != nil {
		t.Fatalf("after SIGTERM: %v", err)
	}

	rows, err := os.ReadFile(recording)
	if text := string(rows); err != nil || strings.Count(text, ",GET /items/*,") != requests || strings.Contains(text, key) ||
		!strings.Contains(text, a.Listener.Addr().String()) || !strings.Contains(text, b.Listener.Addr().String()) {
		t.Fatalf("%v, in a recording that begins\n%.500s", err, rows)
	}
	var said strings.Builder
	if code := execute(t.Context(), []string{"advise", recording}, &streams{nil, &said, &said}); code != exitDone && code != exitInconclusive {
		t.Errorf("advise exited with %d:\n%s", code, &said)
	}
}

func TestProxyServesWhateverBecomesOfItsRecordingAndDrainsOnSIGHUP(t *testing.T) {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP) // or else, under nohup, the proxy would inherit an ignored SIGHUP
	t.Cleanup(func() { signal.Stop(hangUps) })
	for _, reader := range []string{"closes", "stalls"} {
		t.Run(reader, func(t *testing.T) {
			t.Parallel()
			arrived := make(chan struct{})
			replica := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/slow" {
					close(arrived)
					time.Sleep(500 * time.Millisecond)
				}
			}))
			defer replica.Close()
			rows, out, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer rows.Close()
			defer out.Close()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			proxy := exec.CommandContext(ctx, "taillight", "proxy", "--listen=127.0.0.1:0", "--record=-", "--replicas", replica.URL)
			proxy.Stdout = out
			log, err := proxy.StderrPipe()
			if err = errors.Join(err, proxy.Start()); err != nil {
				t.Fatal(err)
			}
			said := bufio.NewReader(log)
			line, _ := said.ReadString('\n')
			get := func(path string) {
				resp, err := replica.Client().Get("http://" + listening.FindStringSubmatch(line)[1] + path)
				if err != nil || resp.StatusCode != http.StatusOK {
					t.Fatalf("got %v, %v", resp, err)
				}
				resp.Body.Close()
			}
			if reader == "closes" {
				rows.Close()
			}
			for range 600 { // their rows are more than a pipe holds
				get(strings.Repeat("/"+strings.Repeat("a", 24), 4))
			}
			go func() {
				<-arrived
				_ = proxy.Process.Signal(syscall.SIGHUP)
			}()
			get("/slow")
			rest, _ := io.ReadAll(said)
			if _ = proxy.Wait(); proxy.ProcessState.ExitCode() != exitFailed || !strings.Contains(string(rest), "the recording is incomplete") {
				t.Errorf("%v after\n%s", proxy.ProcessState, rest)
			}
		})
	}
}

func TestProxyServesMoreClientsThanItMayOpenFiles(t *testing.T) {
	replica := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(100 * time.Millisecond) }))
	defer replica.Close()
	proxy := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -n 128 && exec taillight proxy --listen=127.0.0.1:0 --replicas "$0"`, replica.URL)
	log, err := proxy.StderrPipe()
	if err = errors.Join(err, proxy.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = proxy.Wait() })
	line, _ := bufio.NewReader(log).ReadString('\n')
	var clients errgroup.Group
	for range 100 {
		clients.Go(func() error {
			resp, err := replica.Client().Get("http://" + listening.FindStringSubmatch(line)[1])
			if err != nil {
				return err
			}
			if resp.Body.Close(); resp.StatusCode != http.StatusOK {
				return errors.New(resp.Status)
			}
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		t.Error(err)
	}
}

// throughProxy starts a proxy, and returns a function that gives the status and body for a path.
func throughProxy(t *testing.T, args ...string) func(path string) string {
	proxy, err := startDaemon(append([]string{"proxy", "--listen=127.0.0.1:0"}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.kill)
	return func(path string) string {
		resp, err := http.Get("http://" + proxy.address + path)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return fmt.Sprintf("%d %s", resp.StatusCode, bytes.TrimSpace(body))
	}
}

func TestProxyBalancesAsItIsTold(t *testing.T) {
	var urls []string
	for n := range 3 {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Duration(n) * 5 * time.Millisecond)
			fmt.Fprint(w, n)
		}))
		defer server.Close()
		urls = append(urls, server.URL)
	}
	get, answers := throughProxy(t, "--balance=round_robin", "--no-hedge", "--replicas", strings.Join(urls, ",")), map[string]int{}
	for range 90 {
		answers[get("/")]++
	}
	if !maps.Equal(answers, map[string]int{"200 0": 30, "200 1": 30, "200 2": 30}) {
		t.Errorf("got %v", answers)
	}
}

// writeCertificate writes a new self-signed certificate for 127.0.0.1, and its key, to one file, as Notepad would.
func writeCertificate(t *testing.T, path, name string) tls.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	pair, err := tls.X509KeyPair(text, text)
	if err = errors.Join(err, os.WriteFile(path, []byte("\uFEFF"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600)); err != nil {
		t.Fatal(err)
	}
	return pair
}

func TestProxyTrustsAPrivateAuthorityAndShowsItsLatestCertificate(t *testing.T) {
	authority, own := filepath.Join(t.TempDir(), "ca.pem"), filepath.Join(t.TempDir(), "own.pem")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.CommonName)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{writeCertificate(t, authority, "replica")}, ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	writeCertificate(t, own, "old")
	for _, half := range []string{"--replica-ca=" + authority, "--replica-cert=" + own} {
		if got := throughProxy(t, "--replicas", server.URL, half)("/"); !strings.HasPrefix(got, "502") {
			t.Errorf("with only %s: %s", half, got)
		}
	}
	get := throughProxy(t, "--resolve", server.URL, "--replica-ca", authority, "--replica-cert", own)
	got := []string{get("/")}
	writeCertificate(t, own, "renewed")
	got = append(got, get("/"))
	_ = os.Remove(own)
	if got = append(got, get("/")); !slices.Equal(got, []string{"200 old", "200 renewed", "200 renewed"}) {
		t.Errorf("got %q", got)
	}
}

func TestProxyRefusesBadFlags(t *testing.T) {
	key := strings.Repeat("k", 12)
	const list = "--replicas=http://127.0.0.1:1,http://127.0.0.1:2"
	for want, args := range map[string][]string{
		"give either --replicas":                {},
		"or --resolve":                          {list, "--resolve=http://localhost:1"},
		"replica number 2 must be a URL":        {"--replicas=http://127.0.0.1:1,127.0.0.1:2/" + key},
		"the name to resolve must be a URL":     {"--resolve=localhost:1"},
		"--budget (5) must be a share":          {list, "--budget=5"},
		"use --no-hedge":                        {list, "--budget=0"},
		"left out when --delay is set":          {list, "--delay=5ms", "--percentile=95"},
		`--hedge ("/search") must name the`:     {list, "--hedge=/search"},
		`--never-hedge ("GET /a?b") must be`:    {list, "--never-hedge=GET /a?b"},
		"--header number 1 must be":             {list, "--header=Authorization: " + key},
		"must be one of auto, c3,":              {list, "--balance=leastconn"},
		"--replica-key needs":                   {list, "--replica-key=a.pem"},
		"begin with https://":                   {list, "--replica-ca=a.pem"},
		"holds no certificate":                  {"--replicas=https://127.0.0.1:1", "--replica-ca=" + writeNotes(t)},
		"--replica-cert and --replica-key: tls": {"--replicas=https://127.0.0.1:1", "--replica-cert=" + writeNotes(t)},
		`--hedge-rpc ("eth_*") must be one`:     {list, "--hedge-rpc=eth_call", "--hedge-rpc=eth_*"},
		`--kind ("users") must be`:              {list, "--kind=users"},
		`--first-event ("a") must be`:           {list, "--first-event=a", "--race-body=-1"},
		"will not add to":                       {list, "--record=" + writeNotes(t)},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		var said strings.Builder
		code := execute(ctx, append([]string{"proxy", "--listen=127.0.0.1:0"}, args...), &streams{nil, io.Discard, &said})
		cancel()
		if code != exitBadInput || !strings.Contains(said.String(), want) || strings.Contains(said.String(), key) {
			t.Errorf("%q: exit code %d and %q, want %q", args, code, &said, want)
		}
	}
}

func writeNotes(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(path, []byte("my notes\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestProxyWillNotBeItsOwnReplica(t *testing.T) {
	for replica, loops := range map[string]bool{"http://localhost:8080": true, "http://127.0.0.1:8080/a": true, "http://127.0.0.1:8081": false, "http://shop:8080": false} {
		if err := (&proxyCommand{Replicas: []string{replica}}).checkLoop(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 8080}); (err != nil) != loops {
			t.Errorf("%s: %v", replica, err)
		}
	}
	for replica, loops := range map[string]bool{"http://localhost": true, "https://localhost": false} {
		if err := (&proxyCommand{Replicas: []string{replica}}).checkLoop(&net.TCPAddr{IP: net.IPv4zero, Port: 80}); (err != nil) != loops {
			t.Errorf("%s, behind port 80: %v", replica, err)
		}
	}
}

func TestAHeaderMayNameTheUsualPortOfItsReplica(t *testing.T) {
	for host, want := range map[string]int{"a.example:443": 0, "A.example": 0, "a.example:8443": 1, "b.example": 2, "a.example:80": -1} {
		replicas := []httphedge.Endpoint{
			{URL: "https://a.example/v3", Header: http.Header{}},
			{URL: "https://a.example:8443", Header: http.Header{}},
			{URL: "https://b.example:443", Header: http.Header{}},
		}
		ok := addHeader(host+"=X-Plan: gold", replicas)
		got := slices.IndexFunc(replicas, func(e httphedge.Endpoint) bool { return e.Header.Get("X-Plan") == "gold" })
		if got != want || ok != (want >= 0) {
			t.Errorf("the header for %s went to replica %d, want %d", host, got, want)
		}
	}
}
