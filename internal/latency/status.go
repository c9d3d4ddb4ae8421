package latency

import (
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
)

// outcome is how a request ended. Where its columns disagree, the greatest counts.
type outcome uint8

const (
	unstated outcome = iota
	// blank is an empty status. Beside successes it means that no response came, and otherwise it says nothing.
	blank
	unknown // a value that is not known to mean success or failure
	// zero is a status of 0. Among HTTP statuses it means that no response came, and
	// among gRPC's or a process's it means success.
	zero
	success
	cancelled
	errored // a failure, unless the status says that the error is an answer
	errorAnswer
	failure
	untimed // a failure for which the file has no time
	session // status 101: the time is that of a WebSocket session, and not of a call
)

type outcomeCounts [session]int64

// grpcFailures are the codes after which the library tries another replica. It returns any
// other code to the caller as the answer. A test holds this list to the library's.
var grpcFailures = []codes.Code{
	codes.Canceled, codes.Unknown, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Internal, codes.Unavailable, codes.DataLoss,
}

var (
	successName  = newPattern(`^` + qualifiers + `(expectedresponse|(is)?success(ful)?|succeeded|ok|passed)$`)
	statusName   = newPattern(`(status|statuscode|responsecode|exitcode)$|^` + qualifiers + `((result|return)?code|result|outcome)$`)
	errorName    = newPattern(`^` + qualifiers + `(is|has)?(err|errors?|exception|failed|failure|timedout)(code|msg|message|type|count|reason)?$`)
	grpcName     = newPattern(`grpc(response)?(status|code|statuscode)$`)
	upstreamName = newPattern(`upstream|origin|target`)
	// perhapsName is of a column that could show failures. It leaves out words such as decode.
	perhapsName = newPattern(`status|(^|[^ne]|[^de][ne])code|error|^err|exception|fail|^(is)?timeout$`)
)

// takeOutcomes takes the columns that are plainly named as outcomes. What a proxy's upstream said
// gives way to what its client got, and the status of a cache is no outcome.
func (h header) takeOutcomes() []int {
	isStatus := func(name string) bool { return statusName.MatchString(name) && !otherParty.MatchString(name) }
	columns := h.takeAll(func(name string) bool { return isStatus(name) && !upstreamName.MatchString(name) })
	if columns == nil {
		columns = h.takeAll(isStatus)
	}
	return slices.Concat(columns, h.takeAll(successName.MatchString), h.takeAll(errorName.MatchString))
}

// outcomeOf reads a row. A column that says whether it succeeded decides alone, since a test may expect a 404.
func (r *reading) outcomeOf(l *layout, cells row) outcome {
	worst, said := unstated, unstated
	for _, i := range l.columns[Outcome] {
		if o := r.meaning(l.known[i], cells.at(i)); l.known[i].kind == bySuccess && o >= success {
			said = max(said, o)
		} else {
			worst = max(worst, o)
		}
	}
	switch {
	case worst != session && said != unstated:
		worst = said
	case worst == errored:
		worst = failure
	}
	r.succeeded = r.succeeded || worst == success || worst == zero
	if r.hasFailed(worst) {
		return worst // what else it says, such as the text of its error, cannot hide a failure
	}
	r.answers++
	for i, c := range l.known {
		if c != nil && c.kind != watched {
			c.answers++
			c.hasUnknown = r.meaning(c, cells.at(i)) == unknown || c.hasUnknown
		}
	}
	return worst
}

// hasFailed judges an empty status, and one of 0, by the file's other statuses so far.
func (r *reading) hasFailed(o outcome) bool {
	return o >= errored || o == zero && r.http || o == blank && r.succeeded
}

// meaning remembers the first values of a column, since most rows repeat them and reading one takes many patterns.
func (r *reading) meaning(c *column, cell string) outcome {
	o, known := c.meanings[cell]
	if known {
		return o
	}
	switch o = r.readOutcome(c, strings.ToLower(cell)); {
	case o == unknown && c.sure:
		o = failure
	case o > success && c.kind == perhaps:
		o = unknown
	}
	if len(c.meanings) < fewValues {
		c.meanings[strings.Clone(cell)] = o
	}
	return o
}

var (
	// statusCode finds the code in "502 bad gateway", "502.0" and "5xx", and the last of nginx's "502, 200".
	statusCode   = newPattern(`^(?:\d+, )*(?:http[ /]?(?:\d\S* )?)?(\d+|[1-5]xx)(?:[.,]0+)?(?:$|[ :])`)
	successWords = newPattern(`^(status_?code_)?(ok|unset|success(ful)?|succeeded|pass(ed)?|done|completed?|no.?(error|content)|created|accepted|found|not modified|partial content)$`)
	failureWords = newPattern(`error|(^|[^a-z])err|fail|timed?.?out|cancel|^ko$`)
	// plainFailure is a value that gives an unread column away.
	plainFailure = newPattern(`(?i)^(fail(ed|ure)?|error|timed?.?out)$`)
	// plainStatuses is the values of a column that holds HTTP's statuses, in order.
	plainStatuses = newPattern(`^(0+ |101 )*200( [23]0\d)*( [45][0-2]\d)+$`)
	trueWords     = newPattern(`^(true|t|yes|y|1([.,]0+)?)$`)
	falseWords    = newPattern(`^(false|f|no|n|0([.,]0+)?)$`)
	noneWords     = newPattern(`^(|-|null|none|<?nil>?|nan|n/a|\[\])$`)
)

func (r *reading) readOutcome(c *column, text string) outcome {
	switch {
	case c.successes != nil && slices.Contains(c.successes, text), c.successes == nil && successWords.MatchString(text):
		return success
	case c.successes != nil:
		return failure
	case noneWords.MatchString(text) && c.kind < byError:
		return blank
	case noneWords.MatchString(text), c.kind >= byError && (falseWords.MatchString(text) || text == "200"):
		return unstated
	case c.kind == byError:
		return errored
	case c.kind == bySuccess && trueWords.MatchString(text), c.kind == byStatus && text == "true":
		return success
	case c.kind == bySuccess && falseWords.MatchString(text), text == "false":
		return failure
	case r.Format == proxyFormat && text == "cancelled":
		return cancelled
	}
	if found := statusCode().FindStringSubmatch(text); found != nil {
		code, _ := strconv.Atoi(strings.ReplaceAll(found[1], "x", "0")) // one that is out of range is the largest
		r.http = r.http || c.kind == byStatus && code >= 100 && code < 600
		return outcomeOfCode(code, c.kind)
	}
	for code := range codes.Unauthenticated + 1 {
		if strings.EqualFold(strings.ReplaceAll(text, "_", ""), code.String()) {
			return outcomeOfCode(int(code), byGRPCCode)
		}
	}
	if failureWords.MatchString(text) {
		return failure
	}
	return unknown
}

func outcomeOfCode(code int, kind columnKind) outcome {
	isGRPC := kind == byGRPCCode && code <= int(codes.Unauthenticated)
	switch {
	case code == 101:
		return session
	case isGRPC && code == 0, code >= 100 && code < 400:
		return success
	case isGRPC && !slices.Contains(grpcFailures, codes.Code(code)):
		return errorAnswer
	case code == 0:
		return zero
	case code < 600 && (code > 1 || isGRPC): // 1 can as well mean true, or OpenTelemetry's Ok
		return failure
	}
	return unknown
}

// settleOutcomes turns into failures the statuses that only the whole file shows to be such.
func (r *reading) settleOutcomes() {
	for _, o := range []outcome{blank, zero} {
		if r.hasFailed(o) {
			r.tally.outcomes[failure] += r.tally.outcomes[o]
		}
	}
	for i, row := range r.Rows {
		if row.outcome < errored && r.hasFailed(row.outcome) {
			r.Rows[i].outcome = failure
		}
	}
}
