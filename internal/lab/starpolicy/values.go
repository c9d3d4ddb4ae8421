package starpolicy

import (
	"fmt"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"github.com/taillight/taillight/hedging/policy"
)

// This file is all that a script sees. It comes from what package policy gives to any
// balancer, so the chaos that a scenario plans is not among it.

// record is a starlark.Value with named fields. A script cannot change it.
type record struct {
	kind   string
	fields func() []field
}

type field struct {
	name  string
	value starlark.Value
}

func (r *record) Type() string       { return r.kind }
func (*record) Freeze()              {}
func (*record) Truth() starlark.Bool { return true }

func (r *record) Hash() (uint32, error) {
	return 0, fmt.Errorf("the %s cannot be a key; use a field, such as call.shard or attempt.replica", r.kind)
}

func (r *record) AttrNames() (names []string) {
	for _, f := range r.fields() {
		names = append(names, f.name)
	}
	return names
}

func (r *record) Attr(name string) (starlark.Value, error) {
	for _, f := range r.fields() {
		if f.name == name {
			return f.value, nil
		}
	}
	return nil, fmt.Errorf("%s has no field %.40q; it has %s", r.kind, name, strings.Join(r.AttrNames(), ", "))
}

// String leaves out a list, since a script could have put the record itself in that.
func (r *record) String() string {
	var parts []string
	for _, f := range r.fields() {
		if f.value.Type() != "list" {
			parts = append(parts, f.name+"="+f.value.String())
		}
	}
	return r.kind + "(" + strings.Join(parts, ", ") + ")"
}

// fixed returns a record whose values stay as they are now.
func fixed(kind string, fields ...field) *record {
	return &record{kind, func() []field { return fields }}
}

// replica is the same value each time that a script meets it, so it can be a dict's key.
type replica struct {
	record
	of     *policy.Replica
	number uint32
}

func (r *replica) Hash() (uint32, error) { return r.number, nil }

func (in *instance) replica(shard *policy.Shard, r *policy.Replica) *replica {
	if in.replicas[r] == nil {
		current := func() []field {
			return []field{
				{"node", starlark.String(r.Node.Name)},
				{"shard", starlark.MakeInt(shard.Number)},
				{"outstanding", starlark.MakeInt(r.Outstanding)},
			}
		}
		in.replicas[r] = &replica{record{"replica", current}, r, uint32(len(in.replicas))}
	}
	return in.replicas[r]
}

// callValue is the argument of pick.
func (in *instance) callValue(c *policy.Choice) *record {
	offered := make([]starlark.Value, len(c.Usable))
	for i, r := range c.Usable {
		offered[i] = in.replica(c.Shard, r)
	}
	return fixed("call",
		field{"replicas", starlark.NewList(offered)},
		field{"role", starlark.String(c.Role.String())},
		field{"shard", starlark.MakeInt(c.Shard.Number)},
		field{"now", millis(c.Now)},
	)
}

// attemptValue is the argument of learn.
func (in *instance) attemptValue(a *policy.Attempt) *record {
	return fixed("attempt",
		field{"replica", in.replica(a.Shard, a.Replica)},
		field{"outcome", starlark.String(a.Outcome.String())},
		field{"took", millis(a.Took)},
		field{"role", starlark.String(a.Role.String())},
		field{"now", millis(a.Now)},
		field{"queued", millis(a.Queued)},
		field{"worked", millis(a.Worked)},
		field{"waiting", starlark.MakeInt(a.Waiting)},
	)
}

func millis(d time.Duration) starlark.Value {
	return starlark.Float(float64(d) / float64(time.Millisecond))
}
