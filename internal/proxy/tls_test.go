package proxy

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestAuthoritiesAreReadAsWindowsSavesThem(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	want := x509.NewCertPool()
	want.AddCert(server.Certificate())
	text := strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), "\n", "\r\n")
	for form, saved := range map[string]string{
		"UTF-16":            must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
		"two files, joined": "\uFEFF# ours\r\n\uFEFF" + text,
	} {
		path := filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadRoots(path); err != nil || !got.Equal(want) {
			t.Errorf("%s: the authority was not read: %v", form, err)
		}
	}
}
