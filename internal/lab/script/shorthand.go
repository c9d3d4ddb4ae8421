package script

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/clock"
)

// This file reads the values that have more than one form.

// decodeHedge reads off, auto, or a mapping. A mapping changes only the keys that it names:
// those of the preset's hedge, which may be nil, or else of auto or of a plain hedge.
func (p *parser) decodeHedge(n *node, preset *fanout.Hedge, path string) *fanout.Hedge {
	if n.is(off...) {
		return nil
	}
	if n = expandAuto(n); n.kind != mapping {
		p.reject(n, path, "(%v) must be auto, off, or a mapping such as {after: 10ms, max: 1, budget: 0.05}", n)
		return nil
	}
	var hedge *fanout.Hedge
	switch auto := n.get("auto"); {
	case preset != nil && !auto.is(off...):
		hedge = preset
	case auto.is(on...):
		hedge = fanout.AutoHedge()
	default:
		hedge = fanout.PlainHedge()
	}
	decode(p, n, hedge, path)
	return hedge
}

// expandAuto spells `hedge: auto` as {auto: true}, so that a later layer can add keys to it.
func expandAuto(n *node) *node {
	if n.key != "hedge" || !n.is("auto") {
		return n
	}
	return n.asMapping("auto", "true")
}

// decodeSwitch reads off, which is nil, on, which is the defaults, or a mapping that changes some of those.
func decodeSwitch[T any](p *parser, n *node, path string, defaults T) *T {
	if n.is(off...) {
		return nil
	}
	if !n.is(on...) {
		p.decodeStruct(n, reflect.ValueOf(&defaults).Elem(), path)
	}
	return &defaults
}

// decodeFaults reads a list of faults, or the name of a preset.
func (p *parser) decodeFaults(n *node, path string) []chaos.Fault {
	if n.kind == scalar {
		preset, err := chaos.PresetNamed(n.text)
		if err != nil && !n.is(off...) {
			p.reject(n, path, "must be a list of faults or a preset: %v", err)
		}
		return preset.Config.Faults
	}
	var faults []chaos.Fault
	p.decodeList(n, reflect.ValueOf(&faults).Elem(), path)
	for i := range faults {
		faults[i].Node = strings.ToLower(faults[i].Node)
	}
	return faults
}

// decodeDistribution reads a constant time, the fields of a chaos.Distribution, or {file, unit, series}.
func (p *parser) decodeDistribution(n *node, path string) chaos.Distribution {
	var l distribution
	if n.kind == scalar {
		decode(p, n, &l.Median, path)
		return l.Distribution
	}
	decode(p, n, &l, path)
	switch {
	case !p.merged: // a later layer may yet bring the file, or its unit
	case l.File == "" && (l.Unit != "" || l.Series != ""):
		p.reject(n, path, "has a unit or series, but no file")
	case l.File != "" && (!l.IsZero() || l.Sigma != 0 || l.Alpha != 0):
		p.reject(n.get("file"), path, "takes either a file or its own times, not both; remove a key by setting it to null")
	case l.File != "":
		l.Samples = p.readSamples(n.get("file"), l, joinPath(path, "file"))
	}
	return l.Distribution
}

// latencySource is one way of reading one file, which is done once for all variants.
type latencySource struct{ file, unit, series string }

func (p *parser) readSamples(n *node, l distribution, path string) []clock.Duration {
	source := latencySource{p.locate(n, path), strings.ToLower(l.Unit), l.Series}
	if samples, done := p.samples[source]; done || source.file == "" {
		return samples
	}
	if p.options.ReadLatencies == nil {
		p.reject(n, path, "is not allowed here: only `taillight run` reads files of latencies")
		return nil
	}
	samples, err := p.options.ReadLatencies(source.file, source.unit, source.series)
	if err != nil {
		p.reject(n, path, "cannot be read: %v", err)
	}
	p.samples[source] = samples
	return samples
}

// locate returns a path by which the file that n names can be opened, or else nothing.
// A name in the script is relative to the script, and one in a flag to the working directory.
func (p *parser) locate(n *node, path string) string {
	if p.options.NoFiles {
		p.reject(n, path, "is not allowed here: this script may not read files")
		return ""
	}
	file := n.text
	if !filepath.IsAbs(file) && n.at.flag == "" {
		file = filepath.Join(p.options.Dir, file)
	}
	info, err := os.Stat(file)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		p.reject(n, path, "(%.200s) cannot be opened: %v", file, failure.Err)
		return ""
	}
	if info.IsDir() {
		p.reject(n, path, "(%.200s) is a folder", file)
		return ""
	}
	if !slices.Contains(p.files, file) {
		p.files = append(p.files, file)
	}
	return file
}
