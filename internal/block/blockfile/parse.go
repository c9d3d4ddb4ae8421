package blockfile

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/taillight/taillight/backends/rules"
	"github.com/taillight/taillight/internal/block"
)

var (
	errNoBlock    = errors.New("there is no block")
	errManyBlocks = errors.New("there is more than one block; send one at a time")
	errNotObject  = errors.New("a block must be a JSON object")
	errNotListed  = errors.New("is neither a transaction object nor a hash")
	errRaw        = errors.New("is a raw, signed transaction, whose input is not decoded here; " +
		"fetch the block with eth_getBlockByNumber and full transactions")
)

const byteOrderMark = "\ufeff"

// parser reads JSON objects into a record.
type parser struct {
	tokens
	record record

	current   field     // the one being read
	badResult *RowError // a JSON-RPC result that is no object
	name      []byte    // of the field being skipped
}

// Parse reads exactly one block from JSON: bare, in a JSON-RPC envelope, or as
// the only element of an array. The Block does not alias data. An error is a
// *RowError with no file or line.
func (o Options) Parse(data []byte) (*block.Block, error) { return o.parse(data, block.MaxBytes) }

// ParseEncoded reads back what AppendJSON wrote of a block that was accepted once already,
// under whatever options.
func ParseEncoded(data []byte) (*block.Block, error) {
	return Options{AllowUnchecked: true}.parse(data, block.MaxEncodedBytes)
}

func (o Options) parse(data []byte, maxBytes int) (*block.Block, error) {
	if len(data) > maxBytes {
		return nil, &RowError{Cause: block.ErrTooLarge}
	}
	p := &parser{tokens: tokens{text: bytes.TrimPrefix(data, []byte(byteOrderMark))}, record: record{Options: o}}
	p.only()
	b := p.record.block()
	if bad := p.record.check(b); bad != nil {
		return nil, bad
	}
	return b, nil
}

// only reads the one block that the text must hold.
func (p *parser) only() {
	inArray := p.takes('[')
	if p.peek() == ']' || !inArray && p.atEnd() {
		p.fail(errNoBlock)
	}
	p.row()
	if inArray && p.peek() != ',' && !p.takes(']') {
		p.unexpected("']'")
	}
	if inArray && p.peek() == ',' || p.atNested() {
		p.fail(errManyBlocks)
	} else if !p.atEnd() {
		p.unexpected("the end")
	}
	if p.err != nil {
		p.record.refusal = &RowError{Field: p.current.String(), Cause: p.err}
	}
}

// row takes one value into the record. Broken syntax is left in p.err. Any
// other error is left in the record, and the value is taken to its end.
func (p *parser) row() {
	r := &p.record
	if p.peek() != '{' {
		p.skip(nil)
		r.refuse(0, "", errNotObject)
		return
	}
	if p.object(true); r.refusal == nil && (r.skipped.blockInside == nil || r.has(fieldGasUsed) || r.has(fieldExtraData)) {
		r.refusal = p.badResult
	}
}

// object takes a block, or the envelope around one. The fields of both go into
// the one record, where any that disagree are an error.
func (p *parser) object(outermost bool) {
	for name := range p.members {
		switch f := fieldNamed(name); {
		case f == fieldResult && outermost:
			p.result()
		case f == fieldError && outermost:
			p.rpcError()
		case f == fieldData && outermost && p.peek() == '{': // Foundry's envelope
			p.object(false)
		case f == fieldTransactions:
			p.current = f
			p.transactions()
		case f == fieldCount && p.peek() == 'n': // a count that was lost is not zero
			p.record.skipped.doubt = &RowError{at: p.pos, Field: f.String(), Cause: errMissing}
			p.scalar()
		case f == fieldBeacon || f == fieldProtobuf:
			p.record.values[f].kind = kindNested
			p.skip(name)
		case f == fieldOther || f == fieldResult || f == fieldError:
			p.skip(name)
		default:
			p.current = f
			p.record.set(f, p.keep(f))
		}
		if p.err == nil {
			p.current = fieldOther
		}
	}
}

// keep takes the value of a field that the record holds.
func (p *parser) keep(f field) value {
	first := p.peek()
	v := value{kind: kindNested, at: p.pos}
	switch {
	case first == '{' && !f.isPayload() && f != fieldTransactions:
		// A BigNumber of ethers 5 is {"type": "BigNumber", "hex": …} or {"_hex": …}.
		for name := range p.members {
			if string(name) == "hex" || string(name) == "_hex" {
				p.record.set(f, p.keep(f))
				v.kind = kindNull
			} else {
				p.skip(name)
			}
		}
	case first == '{' || first == '[':
		if f == fieldExtraData {
			p.record.noteGap(p.pos, f.String(), errNotPayload)
		}
		p.skip([]byte(f.String()))
	default:
		v.text, v.kind = p.scalar()
	}
	return v
}

func (p *parser) result() {
	if p.peek() == '{' {
		p.object(false)
		return
	}
	// Held back, as some nodes send a null result beside the error that explains it.
	p.badResult = &RowError{at: p.pos, Field: fieldResult.String(), Cause: errors.New("is null: the node has no such block")}
	if p.keep(fieldResult).kind != kindNull {
		p.badResult.Cause = errors.New("is not a block object")
	}
}

// rpcError takes the error member of a JSON-RPC reply.
func (p *parser) rpcError() {
	at := p.pos
	var message value
	if p.peek() != '{' {
		if message = p.keep(fieldError); message.kind == kindNull {
			return
		}
	} else {
		for name := range p.members {
			if string(name) == "message" {
				message = p.keep(fieldError)
			} else {
				p.skip(name)
			}
		}
	}
	p.record.refuse(at, "", fmt.Errorf("the node sent a JSON-RPC error instead of a block: %q", safe(message.text)))
}

// transactions takes a count, or a list of transaction objects, hashes, or both.
func (p *parser) transactions() {
	r := &p.record
	if p.peek() != '[' {
		r.setCount(p.keep(fieldTransactions))
		return
	}
	r.set(fieldTransactions, value{kind: kindNested, at: p.pos})
	for range p.elements {
		if r.length == block.MaxTransactions {
			p.fail(block.ErrTooMany)
		} else if p.peek() == '{' {
			p.transaction()
		} else if v, cause := p.transactionHash(); cause != nil && r.gap == nil {
			r.noteGap(v.at, p.position(), cause)
		}
		r.length++
	}
}

func (p *parser) position() string { return "transactions[" + strconv.Itoa(p.record.length) + "]" }

func (p *parser) inputName() string { return p.position() + ".input" }

// transactionHash takes a hash. A raw transaction or a payload must not pass for one.
func (p *parser) transactionHash() (value, error) {
	v := p.keep(fieldHash)
	decoded, err := p.record.Payloads.appendBinary(p.record.skipped.room[:0], unwrap(v.text))
	digits, _ := cutHexPrefix(v.text)
	switch {
	case v.kind == kindText && len(decoded) > hashBytes:
		return v, errRaw
	case v.kind != kindText || err != nil && (len(digits) > 2*hashBytes || !isHex(digits)) || p.record.holdsSecret(unwrap(v.text)):
		return v, errNotListed
	}
	return v, nil
}

// transaction takes a transaction object and lists its input.
// Without an input it stays unlisted, like a hash.
func (p *parser) transaction() {
	r := &p.record
	from, listed := p.pos, false
	for name := range p.members {
		if !namesInput(name) {
			p.skip(name)
			continue
		}
		v := value{kind: kindNested, at: p.pos}
		if p.atNested() {
			r.noteGap(p.pos, p.inputName(), errNotPayload)
			p.skip(nil)
		} else if v.text, v.kind = p.scalar(); v.kind == kindNull {
			continue
		}
		input, worthChecking := r.payload(p.inputName, v, rules.ScanInput)
		switch {
		case listed && !bytes.Equal(input, r.listed.Inputs[len(r.listed.Inputs)-1]):
			r.noteGap(v.at, p.inputName(), errTwice)
		case !listed && worthChecking:
			r.listed.AddInput(r.length, input)
			listed = true
		}
	}
	if !listed && r.length == len(r.listed.Inputs) && !r.AllowUnchecked { // the first that is unlisted
		p.noteNoInput(p.text[from:p.pos])
	}
}
