package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/taillight/taillight/internal/block/blockfile"
)

// standardInput is the file name that stands for standard input.
const standardInput = "-"

// blockFlags are the flags of every command that reads blocks.
type blockFlags struct {
	Payloads       blockfile.Encoding `default:"hex" placeholder:"hex|text|base64" help:"How extra_data and inputs are written (default ${default})."`
	AllowUnchecked bool               `help:"Classify a block that lists or counts transactions without giving their inputs."`
}

func (f blockFlags) options() blockfile.Options {
	return blockfile.Options{Payloads: f.Payloads, AllowUnchecked: f.AllowUnchecked}
}

// blockFiles are the arguments of a command that reads blocks from files.
type blockFiles struct {
	Files        []string `arg:"" optional:"" name:"file" help:"JSON-RPC replies or ethereum-etl exports, as JSON or CSV, gzipped or not. None, or -, is standard input."`
	Transactions string   `placeholder:"FILE" help:"An ethereum-etl transactions export to join to the blocks, in any row order."`
	blockFlags
}

// settleFiles makes standard input the default.
func (f *blockFiles) settleFiles() error {
	if len(f.Files) == 0 {
		f.Files = []string{standardInput}
	}
	if f.Transactions == standardInput && slices.Contains(f.Files, standardInput) {
		return errors.New("the blocks and --transactions cannot both come from standard input")
	}
	return nil
}

// parsedRow makes a row of what needs no parsing.
func parsedRow(parsed blockfile.Parsed) blockfile.Row {
	return blockfile.Row{Parse: func() blockfile.Parsed { return parsed }}
}

func badRow(err error) blockfile.Row { return parsedRow(blockfile.Parsed{Err: err}) }

// readRows yields the rows of every file, and then the transactions that had no block.
func (f *blockFiles) readRows(std *streams, yield func(blockfile.Row) bool) {
	var export *blockfile.Transactions
	if f.Transactions != "" {
		var err error
		if export, err = f.readTransactions(std, yield); err != nil {
			// Without their transactions, the blocks could only get verdicts that look too good.
			yield(badRow(err))
			return
		}
		defer export.Close()
	}
	for _, path := range f.Files {
		if !f.readFile(path, export, std, yield) {
			return
		}
	}
	if export == nil {
		return
	}
	for orphan := range export.Orphans() {
		if !yield(badRow(orphan)) {
			return
		}
	}
}

func (f *blockFiles) readTransactions(std *streams, yield func(blockfile.Row) bool) (*blockfile.Transactions, error) {
	file, name, err := openBlockInput(f.Transactions, std)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return f.options().ReadTransactions(file, name, func(bad *blockfile.RowError) { yield(badRow(bad)) })
}

// readFile yields the rows of one file, and reports whether more are wanted.
func (f *blockFiles) readFile(path string, export *blockfile.Transactions, std *streams, yield func(blockfile.Row) bool) bool {
	file, name, err := openBlockInput(path, std)
	if err != nil {
		return yield(badRow(err))
	}
	defer file.Close()
	reader := f.options().NewReader(file, name)
	reader.Join(export)
	for rows := 0; ; rows++ {
		switch row, err := reader.NextRow(); {
		case errors.Is(err, io.EOF):
			// A failed export leaves an empty file, while a filter may rightly leave an empty pipe.
			return rows > 0 || path == standardInput || yield(badRow(fmt.Errorf("%s: the file holds no blocks", name)))
		case err != nil:
			return yield(badRow(err))
		case !yield(row):
			return false
		}
	}
}

// openBlockInput opens a file or standard input, and returns the name that errors give it.
func openBlockInput(path string, std *streams) (file io.ReadCloser, name string, err error) {
	if path == standardInput {
		return io.NopCloser(std.in), "stdin", nil
	}
	file, err = os.Open(path)
	return file, path, err
}

// inputErrors prints and counts the errors in files of blocks.
type inputErrors struct {
	out           io.Writer
	printed       int
	unchecked     int    // blocks that lack the inputs of their transactions
	uncheckedFile string // that of the last of those
}

// print leaves out all but a file's first block that lacks inputs, since they usually all do.
func (e *inputErrors) print(file string, err error) {
	if errors.Is(err, blockfile.ErrUnchecked) {
		if e.unchecked++; file == e.uncheckedFile {
			return
		}
		e.uncheckedFile, err = file, fmt.Errorf("%w. Later blocks like it in this file get no verdict either", err)
	}
	e.printed++
	fmt.Fprintln(e.out, err)
}

// sumUp counts the blocks that print left out. It returns an error if there was any in the input.
func (e *inputErrors) sumUp(ending string) error {
	if e.unchecked > 1 {
		fmt.Fprintf(e.out, "%d blocks got no verdict, because the inputs of their transactions were not given.\n", e.unchecked)
	}
	if e.printed > 0 {
		return badInput(fmt.Errorf("the input has %s, listed above%s", countOf(e.printed, "error"), ending))
	}
	return nil
}
