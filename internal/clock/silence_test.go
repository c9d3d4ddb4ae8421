package clock

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAwaitReturnsOnlyAfterSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, beat = 2 * time.Second, 250 * time.Millisecond
		var silence Silence
		go func() {
			for range 10 {
				time.Sleep(time.Second - 1)
				silence.Break()
			}
		}()
		start, beats := time.Now(), time.Duration(0)
		silence.Await(t.Context(), limit, beat, func() { beats++ })
		if took := time.Since(start); took < 10*time.Second+limit-beat || took > 10*time.Second+limit || beats != took/beat {
			t.Errorf("gave up after %v and %d beats", took, beats)
		}
	})
}

func TestTimeInWhichTheListenerStoodStillIsNoSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, frozen := time.Now(), time.Minute
		new(Silence).Await(t.Context(), 10*time.Second, time.Second, func() {
			time.Sleep(frozen)
			frozen = 0
		})
		if took := time.Since(start); took < time.Minute+8*time.Second {
			t.Errorf("gave up after %v, of which it was frozen for a minute", took)
		}
	})
}
