package httphedge

import (
	"errors"
	"io"
	"sync"
)

var errSpent = errors.New("httphedge: the request body cannot be sent again")

// loan is a request's body that has no GetBody, in the hands of one trip. A transport closes the body
// even when it cannot connect, so that is put off while another connection or replica may still be tried.
//
// A loan ends in one of two ways, whichever comes first. It is kept by its trip, which then reads
// and closes the body. Or it is taken back untouched, and can do neither.
type loan struct {
	body    io.ReadCloser
	decided sync.Once
	kept    bool
}

// keep leaves the body to the trip for good. It reports false if that is too late.
func (l *loan) keep() bool {
	l.decided.Do(func() { l.kept = true })
	return l.kept
}

// takeBack frees the body for another trip. It reports false if that is too late.
func (l *loan) takeBack() bool {
	l.decided.Do(func() {})
	return !l.kept
}

func (l *loan) Read(p []byte) (int, error) {
	if !l.keep() {
		return 0, errSpent
	}
	return l.body.Read(p)
}

func (l *loan) Close() error {
	if l.takeBack() {
		return nil
	}
	return l.body.Close()
}
