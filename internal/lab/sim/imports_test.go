package sim

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// The linter sees only direct imports.
func TestTheSimulatorLinksNoNetworkCode(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	if slices.Contains(strings.Fields(string(out)), "net") {
		t.Error("one of the simulator's packages imports net, directly or through another")
	}
}
