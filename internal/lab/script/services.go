package script

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/lab/starpolicy"
)

// This file lays each service over its scenario, and reads steps.

// inheritServices returns a variant's tree with the scenario's chaos, policy and shape written into
// each service. Every value keeps the line that it came from.
func inheritServices(tree *node) *node {
	services := tree.get("services")
	if services.kind != mapping {
		return tree
	}
	common := merge(tree.get("cluster").only([]string{"replicas", "workers", "queue"}), tree.only([]string{"chaos", "policy"}))
	for i, own := range services.items {
		if own.kind == null || own.kind == mapping {
			services = services.with(i, merge(common, withoutNulls(own)))
		}
	}
	return tree.with(tree.index("services"), services)
}

// withoutNulls makes a null in a service bring back what the scenario has.
func withoutNulls(n *node) *node {
	if n.kind == scalar || n.kind == list {
		return n
	}
	kept := &node{kind: mapping, key: n.key, at: n.at}
	for _, item := range n.items {
		if item.kind != null {
			kept.items = append(kept.items, withoutNulls(item))
		}
	}
	return kept
}

// serviceDefaults returns what a service starts from.
func serviceDefaults(n *node) fanout.Service {
	base := presetOf(n).Settings()
	service := base.Service("")
	service.Shards = 1
	return service
}

func presetOf(n *node) fanout.Preset {
	return fanout.Preset(plainKey(n.get("policy").get("preset").text))
}

// decodeEntry reads the name of a service, or {service, probability}.
func (p *parser) decodeEntry(n *node, entry *fanout.Entry, path string) {
	if n.kind == list {
		p.reject(n, path, "is a list inside a step; to ask services in turn beside others, give one service calls")
	} else {
		p.decodeStruct(expandEntry(n), reflect.ValueOf(entry).Elem(), path)
	}
	entry.Service = plainKey(entry.Service)
}

// expandEntry spells an entry that is only a name as {service: NAME}.
func expandEntry(n *node) *node {
	if n.kind != scalar {
		return n
	}
	return n.asMapping("service", n.text)
}

// resolveServices finishes the services of a variant. The tree is as it was before they inherited.
func (p *parser) resolveServices(written, inherited *node, v *Variant) {
	s := &v.Settings
	for _, name := range slices.Sorted(maps.Keys(s.Services)) {
		service := s.Services[name]
		service.Fallback = plainKey(service.Fallback)
		if program := p.compilePolicy(inherited.get("services").get(name).get("policy").get("script"), &service.Policy); program != nil {
			v.setProgram(name, program)
		}
		s.Services[name] = service
	}
	for _, name := range slices.Sorted(maps.Keys(s.Services)) {
		p.refuseCopies(written.get("services").get(name).get("policy"), name, s.Unrepeatable(name), v.Name)
	}
	p.refuseClusterShards(written, v)
	p.refuseZeroWork(written, v)
	if slices.ContainsFunc(v.Load.Phases, func(phase Phase) bool { return len(phase.Services) > 0 }) {
		for _, phase := range v.Load.Phases {
			s.Phases = append(s.Phases, fanout.Phase{For: phase.For, Services: phase.Services})
		}
	}
}

func (v *Variant) setProgram(service string, program *starpolicy.Program) {
	if v.Programs == nil {
		v.Programs = map[string]*starpolicy.Program{}
	}
	v.Programs[service] = program
}

// refuseClusterShards complains of cluster.shards beside services, which do not inherit it. The settings in
// a result file are let through: they have the default, and every service there names its own.
func (p *parser) refuseClusterShards(written *node, v *Variant) {
	shards := written.get("cluster").get("shards")
	lacksOwn := func(service *node) bool { return service.get("shards").kind == null }
	recorded := v.Settings.Cluster.Shards == fanout.BaselineSettings().Cluster.Shards && !slices.ContainsFunc(written.get("services").items, lacksOwn)
	if shards.kind != null && len(v.Settings.Services) > 0 && !recorded {
		p.complainOf(v.Name, shards.at, "cluster.shards does not apply to services; set services.NAME.shards, and leave this out or set it to null")
	}
}

// refuseZeroWork complains of a phase that gives a service no planned work. To a node, zero means no change.
func (p *parser) refuseZeroWork(tree *node, v *Variant) {
	for i, phase := range v.Load.Phases {
		for name, change := range phase.Services {
			c := cmp.Or(change.Chaos, &chaos.Config{})
			written := itemsOf(tree.get("load").get("phases"))[i].get("services").get(name).get("chaos")
			for key, zero := range map[string]bool{"service": c.Service.IsZero(), "per_kib": c.PerKiB == 0} {
				path := fmt.Sprintf("load.phases.%d.services.%s.chaos.%s", i, name, key)
				if zero && written.get(key).kind != null && !p.followsFromRejection(written, key) {
					p.reject(written.get(key), path, "cannot be 0 in a phase; write 1ns for almost no work, or leave it out to keep the usual")
				}
			}
		}
	}
}

// refuseCopies complains of a remedy that a service names for itself although it would repeat what
// must not be. One that is inherited only skips the service.
func (p *parser) refuseCopies(policy *node, name, unrepeatable, variant string) {
	why := "it is not repeatable"
	if unrepeatable != name {
		why = "it calls " + unrepeatable + ", which is not repeatable"
	}
	for _, key := range []string{"hedge", "tie", "failover"} {
		if n := policy.get(key); unrepeatable != "" && n.kind != null && !n.is(off...) {
			p.complainOf(variant, n.at, "services.%s.policy.%s could start %s twice, and %s", name, key, name, why)
		}
	}
}

// dropUnused leaves a variant only the services that its request can reach.
func (v *Variant) dropUnused() {
	used := v.Settings.Names()
	maps.DeleteFunc(v.Settings.Services, func(name string, _ fanout.Service) bool { return !slices.Contains(used, name) })
	maps.DeleteFunc(v.Programs, func(name string, _ *starpolicy.Program) bool { return !slices.Contains(used, name) })
	for _, phase := range v.Settings.Phases {
		maps.DeleteFunc(phase.Services, func(name string, _ fanout.Change) bool { return !slices.Contains(used, name) })
	}
}

// refuseUnused complains of services that no variant uses: of those that run, and of those as they
// are written for either mode. So a --set can take a service out of a run.
func (p *parser) refuseUnused(root *node, running []*node) {
	trees, used := slices.Clone(running), map[string]bool{}
	for _, mode := range words(Live, Sim) {
		for _, layer := range variantsIn(root) {
			trees = append(trees, merge(shared(root, Mode(mode)), layer))
		}
	}
	for _, tree := range trees {
		reached := map[string]bool{}
		reach(tree.get("services"), tree.get("request"), reached)
		maps.Copy(used, reached)
	}
	for _, tree := range running {
		for _, service := range tree.get("services").items {
			if !used[service.key] {
				used[service.key] = true
				p.complain(service.at, "no variant uses the service %s; name it in request, calls or fallback, or remove it", service.key)
			}
		}
	}
}

// reach marks the services that some steps name, and those that they lead to.
func reach(services, n *node, reached map[string]bool) {
	switch name := plainKey(n.text); {
	case n.kind == mapping:
		reach(services, n.get("service"), reached)
	case n.kind == list:
		for _, item := range n.items {
			reach(services, item, reached)
		}
	case n.kind == scalar && !reached[name]:
		reached[name] = true
		reach(services, services.get(name).get("calls"), reached)
		reach(services, services.get(name).get("fallback"), reached)
	}
}
