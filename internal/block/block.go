// Package block holds what the rules need of an Ethereum block, and generates blocks with
// planted findings. Package blockfile reads them.
package block

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on one block's text.
const (
	// MaxBytes bounds its JSON, or its CSV row.
	MaxBytes = 32 << 20
	// MaxTransactions bounds its transactions. Mainnet has room for a few thousand.
	MaxTransactions = 100_000
	// MaxEncodedBytes bounds what AppendJSON writes for any block that has been
	// read. A payload that came as text doubles in size, as hex.
	MaxEncodedBytes = 2*MaxBytes + 4<<20
)

// The errors for a block beyond those limits.
var (
	ErrTooLarge = errors.New("the block is larger than the limit of 32 MiB")
	ErrTooMany  = fmt.Errorf("the block has more than the limit of %d transactions", MaxTransactions)
)

// Block is what the rules need of one block.
type Block struct {
	Number    uint64
	Hash      string // as the source gives it; may be empty
	GasUsed   uint64
	GasLimit  uint64
	ExtraData []byte

	// Inputs holds the decoded input of each transaction, in order.
	Inputs [][]byte
	// Unlisted counts the transactions that the source lists or counts, but whose
	// inputs it does not give in a form that was understood.
	Unlisted int
	// Positions holds the index in the block of each of Inputs. It is nil
	// unless an unlisted transaction comes before a listed one; see Position.
	Positions []int
}

// A block is checked in units, which have these numbers.
const (
	GasUnit       = 0
	ExtraDataUnit = 1
	FirstInput    = 2 // the unit of Inputs[0]
)

// Unit is what one check reads: the gas figures of GasUnit, or else a payload.
type Unit struct {
	Number            int
	GasUsed, GasLimit uint64
	Payload           []byte
}

// Position returns the index in the block of the transaction behind Inputs[i].
func (b *Block) Position(i int) int {
	if b.Positions == nil {
		return i
	}
	return b.Positions[i]
}

// AddInput appends a transaction whose position is above all earlier ones.
func (b *Block) AddInput(position int, input []byte) {
	if b.Positions == nil && position != len(b.Inputs) {
		b.Positions = make([]int, len(b.Inputs), len(b.Inputs)+1)
		for i := range b.Positions {
			b.Positions[i] = i
		}
	}
	if b.Positions != nil {
		b.Positions = append(b.Positions, position)
	}
	b.Inputs = append(b.Inputs, input)
}

// PayloadBytes returns the number of bytes that the rules will scan.
func (b *Block) PayloadBytes() int {
	n := len(b.ExtraData)
	for _, input := range b.Inputs {
		n += len(input)
	}
	return n
}

// AppendJSON appends the block to dst as one line of compact JSON, without a
// line break. blockfile.ParseEncoded gives the same Block back.
func (b *Block) AppendJSON(dst []byte) []byte {
	const header, perTransaction = 160, len(`{"input":"0x"},`)
	dst = slices.Grow(dst, header+len(b.Hash)+2*b.PayloadBytes()+perTransaction*len(b.Inputs))
	dst = strconv.AppendUint(append(dst, `{"number":`...), b.Number, 10)
	if b.Hash != "" {
		dst, _ = jsontext.AppendQuote(append(dst, `,"hash":`...), b.Hash) // it replaces bytes that are not UTF-8
	}
	dst = strconv.AppendUint(append(dst, `,"gas_used":`...), b.GasUsed, 10)
	dst = strconv.AppendUint(append(dst, `,"gas_limit":`...), b.GasLimit, 10)
	dst = appendPayload(append(dst, `,"extra_data":`...), b.ExtraData)
	if b.Unlisted > 0 {
		dst = strconv.AppendInt(append(dst, `,"transaction_count":`...), int64(len(b.Inputs)+b.Unlisted), 10)
	}
	if len(b.Inputs) > 0 {
		dst = b.appendTransactions(append(dst, `,"transactions":`...))
	}
	return append(dst, '}')
}

func (b *Block) appendTransactions(dst []byte) []byte {
	dst = append(dst, '[')
	position := 0
	for i, input := range b.Inputs {
		for ; position < b.Position(i); position++ {
			dst = append(dst, `"",`...) // an empty hash keeps the place of an unlisted transaction
		}
		dst = appendPayload(append(dst, `{"input":`...), input)
		dst = append(dst, "},"...)
		position++
	}
	dst[len(dst)-1] = ']'
	return dst
}

func appendPayload(dst, payload []byte) []byte {
	return append(hex.AppendEncode(append(dst, `"0x`...), payload), '"')
}
