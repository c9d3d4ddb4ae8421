package script

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/lab/starpolicy"
)

// This file reads policy.script, which names a Starlark file or holds its text.

// ReadPolicy returns the text of a file that holds a policy, under the same rules as a script's.
func ReadPolicy(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return readText(f)
}

// compilePolicy returns a policy's Program, if it has one, and puts the text in the place of a file's name.
func (p *parser) compilePolicy(n *node, policy *fanout.Policy) *starpolicy.Program {
	if n.kind != scalar || n.text == "" || n.is(off...) {
		policy.Script = ""
		return nil
	}
	source := starpolicy.Source{File: p.file, Text: n.text}
	switch inline := n.linesAbove > 0 || strings.Contains(n.text, "\n") || strings.HasPrefix(n.text, "def ") || strings.Contains(n.text, "= lambda"); {
	case inline && n.at.flag != "":
		source.File = "--set policy.script"
	case inline:
		source.LinesAbove = cmp.Or(n.linesAbove, n.at.line-1)
	default:
		var ok bool
		if source.File, source.Text, ok = p.readProgram(n); !ok {
			return nil
		}
	}
	program, err := starpolicy.Compile(source)
	if mistake, ok := errors.AsType[*Mistake](err); ok {
		p.record(*mistake, "")
	}
	policy.Script = source.Text
	return program
}

// readProgram reads the file that n names. An answer to a challenge comes from someone else, so
// it may name a file only in its own folder, and no other kind of file at all.
func (p *parser) readProgram(n *node) (file, text string, ok bool) {
	var f *os.File
	var err error
	if o := p.options; o.Base != "" && o.Dir != "" {
		file = filepath.Join(o.Dir, n.text)
		p.files = append(p.files, file)
		f, err = os.OpenInRoot(o.Dir, n.text)
	} else if file = p.locate(n, "policy.script"); file == "" {
		return "", "", false
	} else {
		f, err = os.Open(file)
	}
	if err == nil {
		defer f.Close()
		text, err = readText(f)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		p.reject(n, "policy.script", "(%v) cannot be read: %v", n, err)
	}
	return file, text, err == nil
}

// overBase lays a script over Options.Base, unless it is a whole scenario.
func (p *parser) overBase(root *node) *node {
	if p.options.Base == "" || len(root.only([]string{"cluster", "services", "load", "variants", "expect"}).items) > 0 {
		return root
	}
	base, _, _ := parseYAML(p.options.Base, "")
	if root.get("policy").kind == null {
		root = root.with(root.index("policy"), base.get("policy"))
	}
	return merge(base, root)
}
