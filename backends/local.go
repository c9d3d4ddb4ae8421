package backends

import (
	"net"
	"sync"

	"github.com/taillight/taillight/chaos"
)

// Local is a set of nodes inside this process.
type Local struct {
	Nodes []*Node
	// Addresses are only names if the nodes do not listen.
	Addresses []string
	serving   sync.WaitGroup
}

// StartLocal starts n nodes, which take settings from the aggregator with this name alone.
// With listen, each gets a loopback port. Otherwise only Node.Pipe reaches them.
func StartLocal(n int, owner uint64, listen bool) (*Local, error) {
	local := &Local{}
	for range n {
		if err := local.add(owner, listen); err != nil {
			local.Close()
			return nil, err
		}
	}
	return local, nil
}

func (l *Local) add(owner uint64, listen bool) error {
	node, err := NewNode(NodeOptions{Owner: owner})
	if err != nil {
		return err
	}
	address := chaos.NodeName(len(l.Nodes))
	if l.Nodes = append(l.Nodes, node); listen {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		address = listener.Addr().String()
		l.serving.Go(func() { _ = node.Serve(listener) }) // if it fails, the node's link reports it down
	}
	l.Addresses = append(l.Addresses, address)
	return nil
}

// Close stops the nodes.
func (l *Local) Close() {
	for _, node := range l.Nodes {
		node.Close()
	}
	l.serving.Wait()
}
