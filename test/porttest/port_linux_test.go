package porttest

import (
	"net"
	"testing"
)

// Of ports that were merely closed, some dozens would be given out again here.
func TestAReservedPortGoesOnlyToAServerThatNamesIt(t *testing.T) {
	listen := func(address string) string {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		return listener.Addr().String()
	}
	reserved := map[string]bool{}
	for range 100 {
		reserved[Reserve(t)] = true
	}
	for range 5000 {
		if address := listen("127.0.0.1:0"); reserved[address] {
			t.Fatalf("%s was given out again", address)
		}
	}
	for address := range reserved {
		listen(address)
	}
}
