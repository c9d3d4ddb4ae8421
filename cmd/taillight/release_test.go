//go:build release && linux

package main

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func mustRun(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out))
}

// expectTour runs the live tour far from the checkout. A busy machine may make it
// inconclusive, which is repeated; a failure is not.
func expectTour(t *testing.T, binary string) {
	t.Helper()
	for try := 1; ; try++ {
		cmd := exec.CommandContext(t.Context(), binary, "run")
		cmd.Dir = t.TempDir()
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() == exitInconclusive && try < 3 {
			continue
		}
		if err != nil || !strings.Contains(string(out), "Outcome: pass") {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
}

// Each platform takes over a minute to compile. These three cover every system and both processors.
func TestReleaseArchivesBuildForEachSystemAndRunTheTour(t *testing.T) {
	out := t.TempDir()
	built := strings.Fields(mustRun(t, "../..", ".ci/archives", out, "linux/"+runtime.GOARCH, "darwin/arm64", "windows/amd64"))
	if len(built) != 3 {
		t.Errorf("built %v", built)
	}
	name := "taillight-linux-" + runtime.GOARCH
	mustRun(t, out, "tar", "-xzf", name+".tar.gz")
	expectTour(t, filepath.Join(out, name, "taillight"))
	expectCourse(t, filepath.Join(out, name, "taillight"))
}

// expectCourse checks that a lab which is started far from its binary serves the course beside that.
func expectCourse(t *testing.T, binary string) {
	t.Helper()
	want, err := os.ReadFile(filepath.Join(filepath.Dir(binary), "course.html"))
	if err != nil {
		t.Fatal(err)
	}
	lab := exec.CommandContext(t.Context(), binary, "serve", "--lab", "--listen", "127.0.0.1:0")
	lab.Dir = t.TempDir()
	log, err := lab.StderrPipe()
	if err == nil {
		err = lab.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = lab.Wait() }) // the end of the test kills it
	var url string
	for lines := bufio.NewScanner(log); url == "" && lines.Scan(); {
		url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(lines.Text())
	}
	response, err := http.Get(url + "/course.html")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if got, err := io.ReadAll(response.Body); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the lab answered %s with %d bytes of the course's %d: %v", response.Status, len(got), len(want), err)
	}
}

// The last commit is published at a local git URL, and installed from there.
func TestReleaseGoInstallRunsTheTour(t *testing.T) {
	const module = "github.com/taillight/taillight"
	temp := t.TempDir()
	remote := filepath.Join(temp, "taillight.git")
	mustRun(t, "../..", "git", "clone", "--quiet", "--bare", ".", remote)
	commit := mustRun(t, remote, "git", "rev-parse", "HEAD")

	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": filepath.Join(temp, "gitconfig"), "GOPRIVATE": module, "GOBIN": temp,
		"GOMODCACHE": filepath.Join(temp, "modules"), "GOFLAGS": "-modcacherw -trimpath", "CGO_ENABLED": "0",
	} {
		t.Setenv(name, value)
	}
	mustRun(t, temp, "git", "config", "--global", "url.file://"+remote+".insteadOf", "https://"+module)
	mustRun(t, temp, "go", "install", module+"/cmd/taillight@"+commit)
	expectTour(t, filepath.Join(temp, "taillight"))
}
