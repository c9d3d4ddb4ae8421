package policy

// Rule is a set of the rules of `auto`. Some worlds fail without each, which a test in test/worlds shows.
type Rule uint16

// The rules of Auto, and then those of Hedging.Auto.
const (
	AvoidSlow     Rule = 1 << iota // pass over a replica that is clearly slower
	WeighLoad                      // judge that at its present load
	AvoidFailing                   // count its failures against it
	StuckWorkers                   // count a late attempt as open for a while after its cancel
	Probing                        // test a replica that gets no calls
	WarmUp                         // let a new replica be slow for a while
	NoFavour                       // do not favour one that has always been far quicker
	EqualShare                     // hold one that seems to be wrong to an equal share
	QueueReports                   // go by the replicas' reports where other clients use them too
	AllLate                        // wait longer at once when the latest calls were all slow
	PayingAges                     // hedge at the first age at which hedges have been winning
	SpareWorkers                   // let more hedges lose where calls do not queue
	EarnFirst                      // keep the budget's head start for calls that are stuck
	SilentReplica                  // hedge a new client's calls to a replica that answers nothing
)
