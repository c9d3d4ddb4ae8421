package policy

// failoverShare of the calls may have a failover that fails too.
const failoverShare = 0.05

// Allowance pays for failovers. It is a budget of their own, and a failover that is answered is given
// back. So scattered errors are all retried, however many they are, and an outage is not.
type Allowance struct{ budget Budget }

// NewAllowance returns an allowance that can save up burst failovers.
func NewAllowance(burst int) Allowance { return Allowance{NewBudget(failoverShare, burst)} }

// Widen lets the allowance save up at least this many failovers.
func (a *Allowance) Widen(burst int) { a.budget.Widen(burst) }

// Earn adds one call's share.
func (a *Allowance) Earn() { a.budget.Earn() }

// Spend pays for a failover if it can. One that is not urgent leaves a reserve. Failovers that are
// still running have not been given back yet, so it may borrow for a fifth of the open calls.
func (a *Allowance) Spend(urgent bool, openCalls int) bool {
	loan := int64(openCalls/5) * token
	a.budget.balance += loan
	paid := a.budget.Spend(urgent)
	a.budget.balance -= loan
	return paid
}

// GiveBack returns the price of a failover that was answered, or that showed no outage.
func (a *Allowance) GiveBack() { a.budget.balance = min(a.budget.balance+token, a.budget.burst) }
