// Package grade judges students' answers to a challenge, one or a whole class at a time.
//
// An answer is one of three files: a Starlark policy, YAML that holds only a policy, or the
// challenge's whole scenario with its policy changed.
package grade

import (
	"maps"
	"regexp"
	"strings"

	"github.com/taillight/taillight/internal/lab/referee"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/internal/lab/starpolicy"
)

// AnswerFile returns one YAML file for an answer in two parts: the keys below policy, such as
// "tie: on", and a Starlark policy. Either may be blank.
func AnswerFile(policy, star string) string {
	text := "policy:\n" + indented(policy, "  ")
	if strings.TrimSpace(star) != "" {
		// Without the 2, YAML would take the indentation from the script's first line.
		text += "  script: |2\n" + indented(star, "    ")
	}
	return text
}

var leadingBlanks = regexp.MustCompile(`^[ \t]+`)

// indented also turns leading tabs into spaces, as Starlark counts them, since YAML has none.
func indented(text, by string) string {
	var all strings.Builder
	for line := range strings.Lines(strings.TrimRight(text, " \t\r\n")) {
		line = leadingBlanks.ReplaceAllStringFunc(strings.TrimRight(line, "\r\n"), func(blanks string) string {
			const tab = 8
			width := 0
			for _, blank := range blanks {
				if width++; blank == '\t' {
					width += (tab - width%tab) % tab
				}
			}
			return strings.Repeat(" ", width)
		})
		all.WriteString(strings.TrimRight(by+line, " ") + "\n")
	}
	return all.String()
}

// PartAt returns which part of an AnswerFile one of its lines is in, "policy" or "script", and the line there.
func PartAt(policy string, line int) (string, int) {
	above := strings.Count(AnswerFile(policy, ""), "\n") + 1 // the script's key is the last of these
	if line > above {
		return "script", line - above
	}
	return "policy", max(line-1, 1)
}

// addProgram gives the entrant of a challenge a Starlark policy.
func addProgram(s *script.Script, source starpolicy.Source) (err error) {
	v := referee.Entrant(s)
	if v.Program, err = starpolicy.Compile(source); err != nil {
		return err
	}
	// As in a scenario, a service inherits the script unless it has one of its own.
	programs := map[string]*starpolicy.Program{}
	maps.Copy(programs, v.Programs)
	for name, service := range v.Settings.Services {
		if service.Policy.Script == v.Settings.Policy.Script {
			service.Policy.Script, programs[name] = source.Text, v.Program
			v.Settings.Services[name] = service
		}
	}
	v.Settings.Policy.Script, v.Programs = source.Text, programs
	return nil
}
