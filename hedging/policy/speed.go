package policy

import "time"

const (
	// A slow attempt adds a strike, and a quick one takes two away. So strikes pile up only
	// where over two attempts in three are slow, which stalls do not cause.
	maxStrikes = 12
	// A replica that is let back in starts with this many, because its probes may have been quick
	// by chance. If it is still slow, a few attempts show that.
	returnStrikes = 8
	// Attempts that wait in one queue are slow together. So the strikes must also span this
	// many rounds, each of attempts that were sent after the round before had ended.
	minRounds = 8
	// A replica that leaves this many attempts in a row unanswered for long is hung, and avoided at once.
	maxSilent = 6
	// The gap between probes doubles from the first to the last, in calls that skip the replica.
	firstProbeGap, lastProbeGap = 4, 100
)

// speed is what Auto has learned of one replica, or of one node.
type speed struct {
	estimates
	avoided bool // from maxStrikes until there are none

	strikes, rounds, silent int
	roundEnded              time.Duration
	skips, probeGap         int

	lastScore         time.Duration // see shared.go
	doubted, verified bool          // its last reply
	lastCall          uint64        // the shard's count of calls when it last got one
}

func speedOf(r *Replica, kind *Kind) *speed { return Notes[speed](&r.Memo, kind) }

func (s *speed) observe(a *Attempt, slow, silent bool) {
	if !a.Doubtful { // the time of a refusal says nothing about the time of real work
		s.add(a.Took, a.Outcome == Answered)
	}
	if a.Outcome == Answered {
		s.silent = 0
	} else if silent {
		s.silent++
	}
	switch {
	case slow:
		if s.strikes = min(s.strikes+1, maxStrikes); a.Now-a.Took >= s.roundEnded {
			s.rounds, s.roundEnded = s.rounds+1, a.Now
		}
		if !s.avoided && (s.isHung() || s.strikes == maxStrikes && s.rounds >= minRounds) {
			s.avoided, s.skips, s.probeGap = true, 0, firstProbeGap
		}
	case a.Outcome == Answered && s.strikes > 2:
		s.strikes, s.skips = s.strikes-2, s.probeGap // the next probe goes at once
	case a.Outcome == Answered && s.avoided:
		s.strikes, s.avoided = returnStrikes, false
	case a.Outcome == Answered:
		s.strikes, s.rounds = 0, 0
	}
}

func (s *speed) isHung() bool { return s.silent >= maxSilent }

func (s *speed) probeIsDue() bool {
	if s.skips++; s.skips < s.probeGap {
		return false
	}
	s.skips, s.probeGap = 0, min(2*s.probeGap, lastProbeGap)
	return true
}
