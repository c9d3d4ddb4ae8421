package blockfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/taillight/taillight/backends/rules"
	"github.com/taillight/taillight/internal/block"
)

// kind is the type of a JSON value. A CSV cell is text.
type kind uint8

const (
	kindNull kind = iota // also of a field that is absent
	kindText
	kindWord // a number, true or false
	kindNested
)

// value is one field as the source wrote it.
type value struct {
	text []byte
	at   int // its offset in the row's JSON
	kind kind
}

// record collects the fields of one JSON object or CSV row. Both formats fill
// it, so they cannot differ in what they accept.
type record struct {
	Options
	rawRow
	values [numFields]value

	listed block.Block // holds only the inputs of the transactions
	length int         // of the list of transactions, hashes included

	refusal *RowError // the first reason why this is no block
	gap     *RowError // the first part that was not understood
	skipped skippedFields
}

const (
	hashBytes   = 32
	maxHashText = 256
)

var (
	errMissing     = errors.New("is missing")
	errTwice       = errors.New("is given twice, with different values")
	errNoList      = errors.New("must be an array in JSON, or a count; or export the transactions apart and use --transactions")
	errTransaction = errors.New("this is a transaction, not a block; a transactions export goes after --transactions")
	errBeacon      = errors.New("this is a beacon API block, which is not supported; " +
		"fetch the execution block with eth_getBlockByNumber")
	errProtobuf = errors.New("this block has its fields under a header, as protobuf-JSON does, which is not supported; " +
		"use a JSON-RPC reply or an ethereum-etl export")
)

// refuse notes why the row can get no verdict.
func (r *record) refuse(at int, field string, cause error) {
	if r.refusal == nil {
		r.refusal = &RowError{at: at, Field: field, Cause: cause}
	}
}

// noteGap notes why the row can get no ALLOW.
func (r *record) noteGap(at int, field string, cause error) {
	if r.gap == nil {
		r.gap = &RowError{at: at, Field: field, Cause: cause}
	}
}

func (r *record) has(f field) bool { return r.values[f].kind != kindNull }

// counted reports whether the row says how many transactions its block has.
func (r *record) counted() bool { return r.has(fieldCount) || r.has(fieldTransactions) }

// first returns the first of some fields that the record has, or else the first of all.
func (r *record) first(fields ...field) field {
	for _, f := range fields {
		if r.has(f) {
			return f
		}
	}
	return fields[0]
}

// set stores a field. Programs differ on which of two spellings of a name counts,
// so both must have the same value.
func (r *record) set(f field, v value) {
	switch old := r.values[f]; {
	case v.kind == kindNull:
	case old.kind == kindNull:
		r.values[f] = v
	case !same(f, old, v):
		r.refuse(v.at, f.String(), errTwice)
	}
}

// setCount stores a transactions field that is no list.
func (r *record) setCount(v value) {
	if _, err := parseNumber(v.text); err == nil {
		r.set(fieldCount, v)
	} else if v.kind != kindNull {
		r.noteGap(v.at, fieldTransactions.String(), errNoList)
	}
}

func same(f field, a, b value) bool {
	if a.kind == kindNested || b.kind == kindNested {
		return false
	}
	if equal := bytes.Equal(a.text, b.text); equal || f.isPayload() {
		return equal
	}
	m, errA := parseNumber(a.text)
	n, errB := parseNumber(b.text)
	return errA == nil && errB == nil && m == n
}

// block makes a Block of the record, or returns nil and leaves a refusal. The Block
// shares no memory with the source.
func (r *record) block() *block.Block {
	if cause := r.notABlock(); cause != nil {
		r.refuse(0, "", cause)
	}
	b := &block.Block{
		Number:   r.number(r.first(fieldNumber, fieldBlockNumber, fieldBlockID)),
		GasUsed:  r.number(fieldGasUsed),
		GasLimit: r.number(fieldGasLimit),
		Hash:     r.hash(r.first(fieldHash, fieldBlockHash)),

		Inputs:    r.listed.Inputs,
		Positions: r.listed.Positions,
	}
	total := r.length
	if r.has(fieldCount) {
		total = max(total, r.count(fieldCount))
	}
	if r.refusal != nil {
		return nil
	}
	b.ExtraData, _ = r.payload(fieldExtraData.String, r.values[fieldExtraData], rules.ScanExtraData)
	for _, f := range []field{fieldData, fieldBlockNumber, fieldBlockID, fieldBlockHash, fieldIndex, fieldBlobGas} { // which may have gone unused
		if r.has(f) {
			r.skipValue([]byte(f.String()), hintOf([]byte(f.String())), r.values[f].text, r.values[f].at)
		}
	}
	if !r.counted() {
		total, r.gap = r.skipped.transactions, cmp.Or(r.gap, r.skipped.doubt)
	}
	b.Unlisted = total - len(b.Inputs)
	return b
}

// check is the one gate to a verdict. It passes b if all of it was understood, or if the
// rules find something in the part that was, since no shard can then make it ALLOW.
func (r *record) check(b *block.Block) *RowError {
	if r.refusal != nil {
		return r.refusal
	}
	if b.PayloadBytes() > block.MaxBytes {
		return &RowError{Cause: block.ErrTooLarge}
	}
	if b.Unlisted > 0 && !r.AllowUnchecked {
		remedy := cmp.Or(r.skipped.inPlaceOfInput, "fetch full transactions or add their export with --transactions")
		r.noteGap(0, "", fmt.Errorf("block %d: %d of %d transactions are listed or counted without an input to check; %s, or %w",
			b.Number, b.Unlisted, len(b.Inputs)+b.Unlisted, remedy, ErrUnchecked))
	}
	if r.gap != nil && !breaksARule(b) {
		return r.gap
	}
	return nil
}

func breaksARule(b *block.Block) bool {
	return len(rules.CheckGas(b.GasUsed, b.GasLimit)) > 0 || scanner(rules.ScanExtraData).finds(b.ExtraData) ||
		slices.ContainsFunc(b.Inputs, scanner(rules.ScanInput).finds)
}

// notABlock names what the record is instead, if it can tell.
func (r *record) notABlock() error {
	switch {
	case r.has(fieldInput):
		// Even if a join has added a block's columns: the input would go unscanned.
		return errTransaction
	case r.has(fieldExtraData):
		return nil
	case r.has(fieldIndex):
		return errTransaction
	case r.has(fieldGasUsed):
		return nil
	case r.has(fieldBeacon):
		return errBeacon
	case r.has(fieldProtobuf):
		return errProtobuf
	}
	return r.skipped.blockInside
}

func (r *record) number(f field) uint64 {
	switch v := r.values[f]; v.kind {
	case kindNull:
		r.refuse(0, f.String(), errMissing)
	case kindNested:
		r.refuse(v.at, f.String(), errors.New("must be a number, not an object or array"))
	case kindText, kindWord:
		n, err := parseNumber(v.text)
		if err != nil {
			r.refuse(v.at, f.String(), err)
		}
		return n
	}
	return 0
}

// count reads a number of transactions, or the index of one.
func (r *record) count(f field) int {
	n := r.number(f)
	if n > block.MaxTransactions || n == block.MaxTransactions && f == fieldIndex {
		r.refuse(r.values[f].at, f.String(), block.ErrTooMany)
		return 0
	}
	return int(n)
}

// hash returns a hash as it was given. Replies repeat it, so it may not hold a secret.
func (r *record) hash(f field) string {
	v := r.values[f]
	text := unwrap(v.text)
	if isPythonBytes(text) {
		if raw, err := appendPythonBytes(nil, text); err == nil {
			text = fmt.Appendf(nil, "0x%x", raw)
		}
	}
	// Any label will do, as in made-up test data, if reading it again would not change it.
	if v.kind == kindNested || len(text) > maxHashText || !utf8.Valid(text) || len(unwrap(text)) != len(text) || isPythonBytes(text) {
		r.noteGap(v.at, f.String(), errors.New("is not a hash"))
		return ""
	}
	if r.holdsSecret(text) {
		r.noteGap(v.at, f.String(), errors.New("is not a hash: it holds a secret"))
		return ""
	}
	return string(text)
}

// payload decodes a payload. One that is not understood leaves a gap, and
// is worth checking only if the rules find something in its text.
func (r *record) payload(name func() string, v value, scan scanner) (decoded []byte, worthChecking bool) {
	err := errNotPayload
	switch v.kind {
	case kindNull:
		err = errNoPayload
	case kindText:
		decoded, err = r.Payloads.decode(v.text, scan)
	case kindWord, kindNested:
	}
	if err != nil && r.gap == nil {
		r.noteGap(v.at, name(), err)
	}
	if len(decoded) == 0 || err != nil && !scan.finds(decoded) {
		return nil, err == nil
	}
	return slices.Clip(decoded), true
}
