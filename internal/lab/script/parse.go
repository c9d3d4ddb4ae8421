package script

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/lab/result"
)

// Options say how a script is to be run.
type Options struct {
	// Mode is Live unless given.
	Mode Mode
	// Seed replaces the script's.
	Seed *uint64
	// Set holds PATH=VALUE pairs, which apply last, in order and to every variant.
	// A path that begins variants.NAME applies to that one.
	Set []string
	// Dir is the folder against which the script's relative file names resolve.
	Dir string
	// NoFiles refuses a script that names a file.
	NoFiles bool
	// ReadLatencies returns at most chaos.MaxSamples equally likely times from a file. The unit and
	// the series may be empty. Without it, a script that names such a file is refused.
	ReadLatencies func(path, unit, series string) ([]clock.Duration, error)
	// Base is a valid script, over which one that holds only a policy is laid.
	Base string
}

// parser holds what reading one script has found so far.
type parser struct {
	file    string
	options Options
	// merged is false while the layers are checked one by one, and true once they are put together.
	merged bool
	// complaints has the variants in which each mistake was found.
	complaints map[Mistake][]string
	rejected   map[*node]bool
	files      []string
	samples    map[latencySource][]clock.Duration
}

// Parse reads a script and resolves it for one mode. Its error is always Mistakes, with
// all of them. The file's name is only for those, and for Script.Name.
//
// Each variant is made of layers, the later over the earlier: the defaults, the script,
// its section for the mode, the variant, and Options.Set.
func Parse(file string, text io.Reader, o Options) (*Script, error) {
	source, err := readText(text)
	if err != nil {
		return nil, Mistakes{{File: file, Message: err.Error()}}
	}
	return parse(file, source, o, map[latencySource][]clock.Duration{})
}

func parse(file, source string, o Options, samples map[latencySource][]clock.Duration) (*Script, error) {
	p := &parser{file: file, options: o, complaints: map[Mistake][]string{}, rejected: map[*node]bool{}, samples: samples}
	p.options.Mode = cmp.Or(o.Mode, Live)
	root := p.readLayers(source)
	if root == nil {
		return nil, p.mistakes(0)
	}
	s := p.resolve(p.overBase(root))
	if err := p.mistakes(len(s.Variants)); err != nil {
		return nil, err
	}
	s.Name, s.Source = strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), source
	s.File, s.Options, s.Files, s.samples = file, o, p.files, samples
	s.Title = cmp.Or(s.Title, s.Name)
	return s, nil
}

// readLayers checks every key and value as it is written, even one that is overridden
// or is for the other mode. It returns nil if there is no script to go on with.
func (p *parser) readLayers(source string) *node {
	root, at, err := parseYAML(source, "")
	if err != nil {
		p.complain(at, "%v", err)
		return nil
	}
	if root.kind == null {
		p.complain(place{}, "the script is empty; `taillight lessons hedge` prints one to start from")
		return nil
	}
	version := Version
	decode(p, root.get("version"), &version, "version")
	if version != Version {
		p.complain(root.get("version").at, "the script is of version %d, and this program reads version %d", version, Version)
		return nil
	}
	if decode(p, root, &document{}, ""); root.kind != mapping {
		return nil
	}
	return root
}

func (p *parser) resolve(root *node) *Script {
	p.merged = true
	common, layers := shared(root, p.options.Mode), p.variantLayers(root)
	names := make([]string, len(layers))
	for i, layer := range layers {
		names[i] = strings.ToLower(layer.get("name").text)
	}
	overrides := p.parseOverrides(names)

	top := applyOverrides(common, overrides, "")
	s := &Script{Mode: p.options.Mode, Heading: p.resolveHeading(top)}
	var trees []*node
	for i, layer := range layers {
		keys := keysFor[experiment]()
		tree := applyOverrides(merge(common.only(keys), layer.only(keys)), overrides, names[i])
		s.Variants, trees = append(s.Variants, p.resolveVariant(layer.get("name").text, tree, s.Seed)), append(trees, tree)
	}
	if len(p.complaints) == 0 {
		p.refuseUnused(root, trees)
	}
	if slices.ContainsFunc(s.Variants, func(v Variant) bool { return len(v.Settings.Services) > 0 }) {
		s.Picture = cmp.Or(s.Picture, System)
	}
	s.Picture = cmp.Or(s.Picture, Percentiles)
	s.Figures, s.Show = p.resolveFields(top.get("figures"), trees), p.resolveFields(top.get("show"), trees)
	s.Expect = p.resolveExpectations(top.get("expect"), s.Variants)
	for _, o := range overrides {
		if !o.used && o.miss != "" {
			p.complain(o.value.at, "%s", o.miss)
		}
	}
	return s
}

// shared returns what every variant starts from in one mode. Expectations are the one list that a mode adds to.
func shared(root *node, mode Mode) *node {
	forMode := root.get(string(mode))
	tree := merge(root.only(keysFor[section]()), forMode.only(keysFor[section]()))
	expect := slices.Concat(itemsOf(root.get("expect")), itemsOf(forMode.get("expect")))
	return tree.with(tree.index("expect"), &node{kind: list, key: "expect", items: expect})
}

// variantsIn returns the variants as they are written. Without any, there is one that changes nothing.
func variantsIn(root *node) []*node {
	if all := itemsOf(root.get("variants")); len(all) > 0 {
		return all
	}
	return []*node{root.asMapping("name", "base")}
}

// itemsOf returns the items of a list. Any other value stands for a list of itself.
func itemsOf(n *node) []*node {
	if n.kind == list || n.kind == null {
		return n.items
	}
	return []*node{n}
}

// variantLayers returns the well-named variants of this mode.
func (p *parser) variantLayers(root *node) []*node {
	n, all := root.get("variants"), variantsIn(root)
	if len(all) > maxVariants {
		p.complain(n.at, "there are %d variants; the most is %d", len(all), maxVariants)
		all = all[:maxVariants]
	}
	var layers []*node
	for _, layer := range all {
		name, only := layer.get("name"), layer.get("only")
		sameName := func(other *node) bool { return other.get("name").is(strings.ToLower(name.text)) }
		switch {
		case p.rejected[layer] || p.rejected[name]:
		case name.kind == null:
			p.complain(layer.at, "a variant needs a name, as in - name: hedged")
		case !usableName(name.text):
			p.complain(name.at, "%v cannot name a variant: use up to %d letters, digits and _, a letter first, and no word of expectations such as not or in", name, maxNameLength)
		case only.is(words(Live, Sim)...) && !only.is(string(p.options.Mode)):
		case slices.ContainsFunc(layers, sameName):
			p.complain(name.at, "there is already a variant named %v", name)
		default:
			layers = append(layers, layer)
		}
	}
	if len(layers) == 0 && len(p.complaints) == 0 {
		p.complain(n.at, "no variant is for a %s run", p.options.Mode)
	}
	return layers
}

func (p *parser) resolveHeading(tree *node) Heading {
	h := Heading{Seed: fanout.BaselineSettings().Seed}
	decode(p, tree.only(keysFor[Heading]()), &h, "")
	if h.Target < 0 {
		p.complain(tree.get("target").at, "target (%v) must not be negative", h.Target)
	}
	h.Seed = *cmp.Or(p.options.Seed, &h.Seed)
	return h
}

// resolveFields returns a list of a result's fields. That of a service is SERVICE.FIELD.
func (p *parser) resolveFields(list *node, variants []*node) (fields []string) {
	for i, n := range itemsOf(list) {
		field, known := plainKey(n.text), result.Fields()
		service, _, ofService := strings.Cut(field, ".")
		if ofService {
			known = nil
			for _, name := range result.ServiceFields() {
				known = append(known, service+"."+name)
			}
		}
		switch {
		case n.kind == null:
		case !slices.Contains(known, field):
			p.reject(n, joinPath(list.key, strconv.Itoa(i)), "(%v) is unknown; %s", n, choices(known))
		case ofService && !slices.ContainsFunc(variants, func(v *node) bool { return v.get("services").index(service) >= 0 }):
			p.complain(n.at, "%v names no service of this script", n)
		default:
			fields = append(fields, field)
		}
	}
	return fields
}

func (p *parser) resolveExpectations(n *node, variants []Variant) []Expectation {
	items := itemsOf(n)
	if len(items) > maxExpectations {
		p.complain(items[maxExpectations].at, "there are %d expectations; the most is %d", len(items), maxExpectations)
		return nil
	}
	var all []Expectation
	for _, item := range items {
		var e Expectation
		if decode(p, item, &e.Text, "expect"); e.Text == "" {
			continue
		}
		for _, err := range e.mistakes(variants) {
			p.complain(item.at, "%v", err)
		}
		all = append(all, e)
	}
	return all
}

func (p *parser) resolveVariant(name string, written *node, seed uint64) Variant {
	tree, e := inheritServices(written), defaults(presetOf(written))
	decode(p, tree, &e, "")
	if tree.get("load").get("warmup").kind == null {
		e.Load.Warmup = defaultWarmup(e.Load.Requests)
	}
	if e.Load.Blocks.File != "" {
		e.Load.Blocks.File = p.locate(tree.nearest("load.blocks.file"), "load.blocks.file")
	}
	replicas := e.Cluster.Replicas
	for _, service := range e.Services {
		replicas = max(replicas, service.Replicas)
	}
	if e.Cluster.Nodes == 0 && replicas > fanout.DefaultNodes {
		e.Cluster.Nodes = min(replicas, p.options.Mode.limits().Replicas)
	}
	v := Variant{
		Name: name, Load: e.Load, Slow: e.Slow, Visit: e.Visit,
		Settings: fanout.Settings{Seed: seed, Cluster: e.Cluster, Chaos: e.Chaos, Policy: e.Policy, Services: e.Services, Request: e.Request},
	}
	v.Program = p.compilePolicy(tree.get("policy").get("script"), &v.Settings.Policy)
	p.resolveServices(written, tree, &v)
	for _, problem := range v.validate(p.options.Mode) {
		if !p.followsFromRejection(tree, problem.Path) {
			p.complainOf(name, tree.nearest(problem.Path).at, "%v", problem)
		}
	}
	if len(p.complaints) == 0 {
		v.dropUnused()
	}
	return v
}

// followsFromRejection reports whether a problem only echoes a value that could not be read.
func (p *parser) followsFromRejection(tree *node, path string) bool {
	if parent, isSigma := strings.CutSuffix(path, ".sigma"); isSigma {
		path = parent // a sigma is judged by the median beside it
	}
	n := tree.nearest(path)
	return p.rejected[n] || slices.ContainsFunc(n.items, func(item *node) bool { return p.rejected[item] })
}
