package policy

const (
	// DefaultBurst lets a caller ride out the loss of a replica, when every call in flight
	// there needs its hedge at the same moment.
	DefaultBurst = 100

	// token is the price of one attempt. Whole numbers keep the sums exact, and the same
	// on every processor.
	token = 1_000_000
	// headStart is how many calls' earnings a new budget holds. It also borrows those of
	// loan calls, in case a replica is hung from the start. At 5%, that is 10 and 40 attempts.
	headStart, loan = 200, 800
)

// Budget caps extra attempts at a share of calls. It is a token bucket that calls fill, not
// seconds, so the share is the same at any request rate. The zero Budget pays for nothing.
type Budget struct {
	unlimited                     bool
	perCall, balance, burst, debt int64
	// reserve is the part of the balance that only urgent calls may spend: a fifth of the
	// bucket, once that much has been earned. Without it, a crowd of calls that are a little
	// late would take every token from the few that are stuck.
	reserve int64
}

// NewBudget returns a budget for this share of calls, which can save up burst attempts.
func NewBudget(share float64, burst int) Budget {
	if share <= 0 || share == Unlimited {
		return Budget{unlimited: share == Unlimited}
	}
	b := Budget{perCall: max(1, int64(share*token)), burst: int64(burst) * token}
	b.balance = min((headStart+loan)*b.perCall, b.burst)
	b.debt = max(0, b.balance-headStart*b.perCall)
	return b
}

// Widen lets the budget save up at least this many attempts.
func (b *Budget) Widen(burst int) { b.burst = max(b.burst, int64(burst)*token) }

// Earn adds one call's share. Half of it repays the loan, while there is one.
func (b *Budget) Earn() {
	repaid := min(b.debt, b.perCall/2)
	b.debt -= repaid
	b.balance = min(b.balance+b.perCall-repaid, b.burst)
	b.reserve = min(b.reserve+b.perCall/5, b.burst/5)
}

// Empty reports whether not even an urgent attempt could be paid for.
func (b *Budget) Empty() bool { return !b.unlimited && b.balance < token }

// Low reports whether only an urgent attempt could be paid for, if any.
func (b *Budget) Low() bool { return !b.unlimited && b.balance < token+b.reserve }

// Spend pays for one attempt if it can.
func (b *Budget) Spend(urgent bool) bool {
	if b.unlimited {
		return true
	}
	need := int64(token)
	if !urgent {
		need += b.reserve
	}
	if b.balance < need {
		return false
	}
	b.balance -= token
	return true
}
