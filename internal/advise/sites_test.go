package advise

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAColumnThatMayNameSitesIsNotTakenForReplicas(t *testing.T) {
	// Each of these gives the host of call i, and whether the call takes 300 ms more.
	type hosts func(i int, random *rand.Rand) (host int, slow bool)
	var (
		oneIsSlow    hosts = func(i int, _ *rand.Rand) (int, bool) { return i % 3, i%3 == 1 }
		oneHasABurst hosts = func(i int, _ *rand.Rand) (int, bool) { return i % 3, i%3 == 1 && i/300 == 7 }
		rareOnesSlow hosts = func(i int, _ *rand.Rand) (int, bool) { return i % 1200, i%40 == 0 }
		allStall     hosts = func(i int, random *rand.Rand) (int, bool) { return i % 3, random.Float64() < 0.03 }
		onlyOne      hosts = func(_ int, random *rand.Rand) (int, bool) { return 0, random.Float64() < 0.03 }
		manyStall    hosts = func(i int, random *rand.Rand) (int, bool) { return i % 1200, random.Float64() < 0.03 }
		eachIsNew    hosts = func(i int, _ *rand.Rand) (int, bool) { return i, i%40 == 0 }
		mostAreSlow  hosts = func(i int, random *rand.Rand) (int, bool) { return i % 3, i%3 > 0 || random.Float64() < 0.03 }
		eachInTurn   hosts = func(i int, _ *rand.Rand) (int, bool) { return i % 10, i/60%50 == i%10*5 || i/60%50 == i%10*5+1 }
		rareStalls   hosts = func(i int, random *rand.Rand) (int, bool) { return i % 11, random.Float64() < 0.004 }
		someAreRare  hosts = func(_ int, random *rand.Rand) (int, bool) { return int(1 / random.Float64()), random.Float64() < 0.03 }
		noneIsSlow   hosts = func(i int, _ *rand.Rand) (int, bool) { return i % 3, false }
	)
	const table, log = "start_time,COLUMN,latency_ms\n", `{"start_time":%d,"COLUMN":"h%d.example","latency_ms":%.2f}` + "\n"
	for _, c := range []struct {
		name, column string
		json         bool
		hosts        hosts
		want         Advice
	}{
		{"one slow host", "host", false, oneIsSlow, CannotTell},
		{"one slow server", "server", false, oneIsSlow, CannotTell},
		{"one slow address", "server_ip", false, oneIsSlow, CannotTell},
		{"one slow backend in a log", "backend", true, oneIsSlow, CannotTell},
		{"one slow hostname in a log", "hostname", true, oneIsSlow, CannotTell},
		{"a burst on one host", "host", false, oneHasABurst, CannotTell},
		{"many hosts, some slow", "host", false, rareOnesSlow, CannotTell},
		{"stalls on every host", "host", false, allStall, Hedge},
		{"stalls on many hosts", "host", false, manyStall, Hedge},
		{"stalls on busy and on rare hosts", "host", false, someAreRare, Hedge},
		{"too few stalls for one host to show", "server", false, rareStalls, DoNotHedge},
		{"a new host in each row", "host", false, eachIsNew, CannotTell},
		{"a burst on each host in turn", "host", false, eachInTurn, CannotTell},
		{"most hosts are slow", "host", false, mostAreSlow, CannotTell},
		{"stalls on the only host", "host", false, onlyOne, Hedge},
		{"no tail", "host", false, noneIsSlow, DoNotHedge},
		{"called a replica", "replica", false, oneIsSlow, Hedge},
		{"called a service", "service", false, oneIsSlow, DoNotHedge},
	} {
		t.Run(c.name, func(t *testing.T) {
			random, text, line := rand.New(rand.NewPCG(11, 0)), []byte(table), "%d,h%d.example,%.2f\n"
			if c.json {
				text, line = nil, log
			}
			for i := range 6000 {
				host, slow := c.hosts(i, random)
				ms := 8 + 4*random.Float64()
				if slow {
					ms += 300
				}
				text = fmt.Appendf(text, line, 1_700_000_000_000+20*int64(i), host, ms)
			}
			r := adviseOn(t, strings.ReplaceAll(string(text), "COLUMN", c.column), 1)
			if r.Advice != c.want || c.want == CannotTell && !strings.Contains(r.Reason, `"`+c.column+`" could name`) {
				t.Errorf("got %v, want %s", r.Answer, c.want)
			}
		})
	}
}

func TestAWideSpreadOnEachHostIsNoOverload(t *testing.T) {
	for seed := range uint64(20) {
		random, text := rand.New(rand.NewPCG(seed, 0)), []byte("start_time,host,latency_ms\n")
		for i := range 1000 {
			text = fmt.Appendf(text, "%d,h%d,%.2f\n", 1_700_000_000_000+20*int64(i), i%2, 10*math.Exp(1.5*random.NormFloat64()))
		}
		if r := adviseOn(t, string(text), 1); r.anyEndpoint(func(e *endpoint) bool { return e.Overload != nil }) {
			t.Errorf("seed %d: got %v", seed, r.Answer)
		}
	}
}
