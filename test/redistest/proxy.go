package redistest

import (
	"bytes"
	"io"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
)

// Proxy is a network between a client and a Server that can fail.
type Proxy struct {
	URL string
	// Lost counts the replies that it has lost.
	Lost atomic.Int64

	after  atomic.Pointer[string]
	toLose atomic.Int64
	frozen sync.RWMutex
}

// Proxy starts a proxy that lasts until the test ends.
func (s *Server) Proxy() *Proxy {
	s.tb.Helper()
	socket := filepath.Join(shortDir(s.tb), "socket")
	listener, err := net.Listen("unix", socket)
	check(s.tb, err)
	s.tb.Cleanup(func() { _ = listener.Close() })
	p := &Proxy{URL: "unix://" + socket}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client, s.Client.Options().Network, s.Client.Options().Addr)
		}
	}()
	return p
}

// LoseReplies lets the next n commands that hold the text take effect, and then breaks
// their connection instead of replying. Replies that are errors pass.
func (p *Proxy) LoseReplies(text string, n int) {
	p.toLose.Store(int64(n))
	p.after.Store(&text)
}

// Freeze holds every command back until thaw is called.
func (p *Proxy) Freeze() (thaw func()) {
	p.frozen.Lock()
	return sync.OnceFunc(p.frozen.Unlock)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (p *Proxy) relay(client net.Conn, network, address string) {
	defer client.Close()
	server, err := net.Dial(network, address)
	if err != nil {
		return
	}
	var marked atomic.Bool
	go func() {
		defer server.Close()
		_, _ = io.Copy(writerFunc(func(command []byte) (int, error) {
			p.frozen.RLock()
			defer p.frozen.RUnlock()
			if after := p.after.Load(); after != nil && bytes.Contains(command, []byte(*after)) {
				marked.Store(true)
			}
			return server.Write(command)
		}), client)
	}()
	_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
		if marked.Swap(false) && reply[0] != '-' && p.toLose.Add(-1) >= 0 {
			p.Lost.Add(1)
			return 0, io.ErrClosedPipe
		}
		return client.Write(reply)
	}), server)
}
