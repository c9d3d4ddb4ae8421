package redistest

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Redis forks to rewrite its file. A child that outlived Kill would write into a directory that is being removed.
func TestNothingIsWrittenAfterKill(t *testing.T) {
	s := Start(t, "--rdb-key-save-delay", "300000") // microseconds
	s.Add("stream", "*", "name", "value")
	check(t, s.Client.BgRewriteAOF(t.Context()).Err())
	s.Kill()
	log := func() string {
		text, err := os.ReadFile(filepath.Join(s.dir, "log"))
		check(t, err)
		return string(text)
	}
	before := log()
	time.Sleep(time.Second)
	if after := log(); after != before {
		t.Errorf("Redis still ran, and logged:\n%s", after[len(before):])
	}
}
