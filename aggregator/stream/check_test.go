package stream

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/taillight/taillight/test/redistest"
)

// manualsRights returns the rules of the manual's ACL line, after the password.
func manualsRights(t *testing.T) []string {
	page, err := os.ReadFile("../../docs/stream.md")
	must(t, err)
	return strings.Fields(regexp.MustCompile(`ACL SETUSER taillight on >PASSWORD (.*)`).FindStringSubmatch(string(page))[1])
}

// asUser gives a user these rights and no others, and returns a URL that logs in as that user.
func asUser(t *testing.T, server *redistest.Server, rights ...string) string {
	rules := slices.Concat([]string{"-@all", "resetkeys", "on", ">secret"}, rights)
	must(t, server.Client.ACLSetUser(t.Context(), "taillight", rules...).Err())
	return strings.Replace(server.URL, "://", "://taillight:secret@", 1)
}

// useEverything feeds, rechecks, takes over, sets aside, trims and releases.
func useEverything(t *testing.T, server *redistest.Server, url string) *logText {
	r, log := openLogged(t, url)
	f := NewFeeder(r, FeederOptions{})
	feedHeaders(t, f, 0, 19)
	wantFed(t, server, f, 19)
	takeAndDie(t, server, 5)
	server.Add(BlocksKey, "*", "block", "unreadable")
	store, _, _ := startStore(t, url)
	id, err := store.Recheck(t.Context(), header(19))
	must(t, err)
	newVerdictReader(t, server, "billing")

	c := startConsumer(t, url, &fakeNodes{}, quick)
	awaitEmpty(t, server)
	equal(t, "redis_up", metric(t, c.registry, "redis_up"), 1)
	c.stop()
	wantHeaders(t, server, 0, 20)
	_, err = store.Verdict(t.Context(), id)
	must(t, err)
	_, err = r.Release(t.Context(), []string{"9"}, "fine", "me")
	must(t, err)
	return log
}

func TestTheManualsACLIsEnough(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Restart() // so that its file is rewritten
	log := useEverything(t, server, asUser(t, server, manualsRights(t)...)+"?db=0")
	equal(t, "the log", log.String(), "")
	denied, err := server.Client.ACLLog(t.Context(), 10).Result()
	must(t, err)
	for _, each := range denied {
		t.Errorf("Redis denied %s", each.Object)
	}
}

func TestWhatCannotBeCheckedIsLoggedOnce(t *testing.T) {
	t.Parallel()
	for right, warning := range map[string]string{"-info": "maxmemory-policy", "-bgrewriteaof": "refuses BGREWRITEAOF"} {
		t.Run(right, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			server.Restart()
			log := useEverything(t, server, asUser(t, server, append(manualsRights(t), right)...))
			equal(t, "warnings", strings.Count(log.String(), warning), 1)
		})
	}
}

func TestEachMissingRightIsNamed(t *testing.T) {
	t.Parallel()
	server, rights := redistest.Start(t), manualsRights(t)
	named := func(name string, rights ...string) {
		err := open(t, asUser(t, server, rights...)).Check(t.Context())
		if !Refused(err) || !strings.Contains(strings.ToLower(err.Error()), name) {
			t.Errorf("without %s: got %v", name, err)
		}
	}
	for _, right := range rights[1:slices.Index(rights, "+select")] {
		named(strings.ReplaceAll(right[1:], "|", " "), append(slices.Clone(rights), "-"+right[1:])...)
	}
	named("taillight:verdicts", "+@all", "~taillight:blocks", "%R~*")
	named("taillight:recheck:", "+@all", "~taillight:[^r]*", "~taillight:re[lv]*")
}

func TestARightThatIsTakenAwayLeavesNoScriptHalfDone(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"HSET", "XADD", "XDEL", "TIME"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			addHeaders(server, 0, 20)
			nodes, letGo := heldNodes(t)
			c := startConsumer(t, asUser(t, server, "+@all", "~*"), nodes, never)
			eventually(t, "the consumer has them all", func() bool { return nodes.calls.Load() == 20 })
			must(t, server.Client.ACLSetUser(t.Context(), "taillight", "-"+command).Err())
			letGo()
			eventually(t, "a write has failed", func() bool {
				err := c.Healthy(t.Context())
				return err != nil && strings.Contains(err.Error(), "cannot be written") || server.Len(BlocksKey) == 0
			})
			equal(t, "pending", server.Client.XPending(t.Context(), BlocksKey, Group).Val().Count, 20)
			eventually(t, "the log tells", func() bool { return c.log.has("Redis fails") }) // health changes first
			if !c.log.has(command) {
				t.Fatalf("the log does not name the command: %s", c.log)
			}

			must(t, server.Client.ACLSetUser(t.Context(), "taillight", "+"+command).Err())
			awaitEmpty(t, server)
			wantHeaders(t, server, 0, 20)
		})
	}
}

func TestAFeederStopsWhenRedisBeginsToEvict(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--maxmemory-policy", "volatile-lru") // which does nothing without a limit
	f := NewFeeder(open(t, server.URL), FeederOptions{})
	feedHeaders(t, f, 0, 1)
	awaitStored(t, f.writer, 1)
	must(t, server.Client.ConfigSet(t.Context(), "maxmemory", "100mb").Err())
	_ = f.Add(t.Context(), header(1)) // it may have stopped already
	if fed, err := f.Close(t.Context()); fed != 1 || !Refused(err) {
		t.Errorf("fed %d, with %v", fed, err)
	}
}

func TestHalfAScriptInTheAppendOnlyFileIsNeverApplied(t *testing.T) {
	t.Parallel()
	for _, waiting := range []string{"a consumer that starts later", "a consumer that has waited"} {
		t.Run(waiting, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t, "--appendfsync", "always")
			addHeaders(server, 0, 200)
			c := startConsumer(t, server.URL, &fakeNodes{}, quick)
			awaitEmpty(t, server)
			server.Kill()
			if waiting == "a consumer that starts later" {
				c.stop()
			}

			// The last script that wrote verdicts ends in the middle of its XDEL.
			written, err := os.ReadFile(server.File())
			must(t, err)
			must(t, os.Truncate(server.File(), int64(bytes.LastIndex(written, []byte("XDEL"))+2)))
			server.Restart()
			if waiting == "a consumer that starts later" {
				c = startConsumer(t, server.URL, &fakeNodes{}, quick)
			}
			awaitEmpty(t, server)
			c.stop()
			wantHeaders(t, server, 0, 200)

			eventually(t, "no rewrite runs", func() bool {
				return server.Client.InfoMap(t.Context(), "persistence").Item("Persistence", "aof_rewrite_in_progress") == "0"
			})
			server.Restart()
			wantHeaders(t, server, 0, 200)
		})
	}
}
