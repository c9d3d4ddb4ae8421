package policy

import "time"

// Shard is a set of replicas that can all serve the same call. A plain hedged call has one shard.
type Shard struct {
	// Number staggers the turns of different shards.
	Number   int
	Replicas []*Replica
	Memo     Memo
}

// Replica is one shard on one node.
type Replica struct {
	Node *Node
	// Outstanding counts this client's attempts that the replica has not returned. A
	// cancelled attempt counts until the replica lets go of it, so a frozen one stays busy.
	Outstanding int
	Memo        Memo
}

// Node is a server. It may hold replicas of many shards.
type Node struct {
	Name string
	// Expected is the latency that the Balancer expects of it, if it says.
	// It is shown to people, and tells the breaker how long a burst may last.
	Expected time.Duration
	// Downs counts the times that it was known to be down.
	Downs int64
	Memo  Memo
}

// Kind is a class of calls that take about the same time, such as one gRPC method.
type Kind struct {
	// Number is small. It goes to another kind when this one is forgotten.
	Number int
}

// Memo is where a Balancer keeps what it has learned of a shard, a replica or a node. It
// lives as long as that does, so nothing is lost when other replicas come and go.
type Memo struct {
	byKind []note
}

type note struct {
	kind  *Kind
	value any
}

// Notes returns a Balancer's notes for one kind of call. They start as the zero T.
func Notes[T any](memo *Memo, kind *Kind) *T {
	for len(memo.byKind) <= kind.Number {
		memo.byKind = append(memo.byKind, note{})
	}
	n := &memo.byKind[kind.Number]
	notes, ok := n.value.(*T)
	if !ok || n.kind != kind {
		notes = new(T)
		*n = note{kind, notes}
	}
	return notes
}
