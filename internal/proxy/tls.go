package proxy

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readPEM also reads UTF-16, which PowerShell writes. It drops the byte order marks of files that
// were joined, behind each of which Go would skip a block in silence.
func readPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return bytes.ReplaceAll(text, []byte("\uFEFF"), nil), err
}

// ReadRoots returns the certificates in a PEM file, as the only authorities to trust.
func ReadRoots(path string) (*x509.CertPool, error) {
	text, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf(`%s holds no certificate in PEM, which begins with "-----BEGIN CERTIFICATE-----"`, path)
	}
	return roots, nil
}

// ClientCertificate returns a function for tls.Config.GetClientCertificate. It reads the files
// for each new connection, so a renewed certificate needs no restart. While they cannot be read
// or do not match, as in the middle of a renewal, it gives the last good pair.
func ClientCertificate(certFile, keyFile string) (func(*tls.CertificateRequestInfo) (*tls.Certificate, error), error) {
	var latest atomic.Pointer[tls.Certificate]
	read := func() error {
		certificate, err := readPEM(certFile)
		if err != nil {
			return err
		}
		key, err := readPEM(keyFile)
		if err != nil {
			return err
		}
		pair, err := tls.X509KeyPair(certificate, key)
		if err == nil {
			latest.Store(&pair)
		}
		return err
	}
	return func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		_ = read()
		return latest.Load(), nil
	}, read()
}
