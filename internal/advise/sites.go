package advise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/advise/latency"
)

// weighBothReadings advises on a file whose column of replicas could also name different sites. A call
// can avoid a slow replica but not a slow site, and no latency shows which is meant. So it
// gives the cautious reading, as sites, and only advice that the other reading shares.
func weighBothReadings(d *latency.Data, opts Options) *Result {
	ifReplicas := weigh(d, opts).Answer
	r := weigh(asSites(d), opts)
	doubt := fmt.Sprintf(`The column "%s" could name the replicas of one service, or different sites.`, escaped(d.VagueColumn))
	const remedy = ` Call it "replica" or "service" to say which.`
	switch {
	case r.Advice == Hedge && shareOnRareReplicas(d) > 0.01:
		r.Reason = doubt + " Many of them have too few samples to show whether they are always slow." + remedy
	case r.Advice != ifReplicas.Advice && r.Overload == nil:
		r.Reason = fmt.Sprintf(`%s For replicas the advice is "%s", and for sites it is "%s".%s`,
			doubt, strings.ToLower(ifReplicas.Advice.Words()), strings.ToLower(r.Advice.Words()), remedy)
	default:
		r.Notes = append(r.Notes, doubt+" They were judged as sites."+remedy)
		return r
	}
	r.Advice = CannotTell
	r.Independent = r.Answer
	return r
}

// asSites returns the same calls, with each one's replica as part of its endpoint's name.
func asSites(d *latency.Data) *latency.Data {
	sites := *d
	sites.Rows, sites.Endpoints, sites.Replicas = slices.Clone(d.Rows), []string{""}, []string{""}
	numbers := map[[2]int32]int32{{0, 0}: 0}
	for i, row := range d.Rows {
		pair := [2]int32{row.Replica, row.Endpoint}
		if _, known := numbers[pair]; !known {
			numbers[pair] = int32(len(sites.Endpoints))
			sites.Endpoints = append(sites.Endpoints, strings.TrimSpace(d.Replicas[row.Replica]+" "+d.Endpoints[row.Endpoint]))
		}
		sites.Rows[i].Replica, sites.Rows[i].Endpoint = 0, numbers[pair]
	}
	return &sites
}

// shareOnRareReplicas returns the share of calls whose replica, taken as a site, has too few to be judged apart.
func shareOnRareReplicas(d *latency.Data) (share float64) {
	calls := make([]int, len(d.Replicas))
	for _, row := range d.Rows {
		calls[row.Replica]++
	}
	for _, n := range calls {
		if n < fewestToName {
			share += float64(n) / float64(len(d.Rows))
		}
	}
	return share
}
