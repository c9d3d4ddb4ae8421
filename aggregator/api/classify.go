package api

import (
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/block/blockfile"
)

// classify answers POST /v1/classify. The deadline runs from when the block has
// arrived, so a slow upload does not use up the shards' time.
func (s *Server) classify(w http.ResponseWriter, r *http.Request) {
	asked, err := parseParameters(r.URL.RawQuery)
	query := asked.Query
	switch {
	case err != nil:
		fail(w, http.StatusBadRequest, err.Error())
		return
	case query.Lab != nil && !s.lab.admits(asked.lease):
		fail(w, http.StatusGone, errLeaseEnded.Error())
		return
	case !s.aggregator.Admits(): // before the body takes any time or memory
		failClassify(w, aggregator.ErrRefused)
		return
	}

	body, err := s.bodies.read(r)
	if err != nil {
		if errors.Is(err, aggregator.ErrRefused) {
			s.aggregator.CountRefusal()
		}
		failClassify(w, err)
		return
	}
	defer body.release()
	b, err := s.bodies.parse(r.Context(), &body, asked.reading)
	if err != nil {
		failClassify(w, err)
		return
	}

	query.Spent = time.Since(body.arrived)
	result, err := s.aggregator.Classify(r.Context(), b, query)
	if err != nil {
		failClassify(w, err)
		return
	}
	if s.options.Store != nil && query.Lab == nil && result.Verdict == fanout.Quarantine {
		s.keep(r.Context(), body.arrived.Add(s.aggregator.Deadline(query)), b, result, query)
	}
	reply(w, http.StatusOK, result)
}

func failClassify(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, aggregator.ErrRefused):
		fail(w, http.StatusServiceUnavailable, err.Error())
	case errors.Is(err, blockfile.ErrUnchecked):
		fail(w, http.StatusBadRequest, err.Error()+" (here, the parameter allow_unchecked=true)")
	case errors.Is(err, blockfile.ErrNotHex):
		fail(w, http.StatusBadRequest, err.Error()+" (here, the parameter payloads=text or payloads=base64)")
	case errors.Is(err, block.ErrTooLarge), errors.Is(err, block.ErrTooMany):
		fail(w, http.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		fail(w, http.StatusRequestTimeout, "the block did not arrive within "+requestTimeout.String())
	default:
		fail(w, http.StatusBadRequest, err.Error())
	}
}
