package credentials

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/table"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	secret := table.NewSecret("", path)
	if _, err := Read(secret); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file: %v", err)
	}
	for content, want := range map[string]string{"one\n": "one", " two \r\n": " two ", "three": "three"} {
		write(t, path, []byte(content))
		if got := must(Read(secret)); got != want {
			t.Errorf("%q gave %q", content, got)
		}
	}
	if got := must(Read(table.NewSecret("inline", ""))); got != "inline" {
		t.Errorf("got %q", got)
	}
}

func TestTLSConfig(t *testing.T) {
	if must(TLSConfig(nil)) != nil {
		t.Error("nil must give nil")
	}
	private, dir := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), t.TempDir()
	signed := must(x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, private.Public(), private))
	certificate := write(t, filepath.Join(dir, "cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	key := write(t, filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))

	config := must(TLSConfig(&table.TLS{CAFile: certificate, CertFile: certificate, KeyFile: key, ServerName: "broker"}))
	if config.RootCAs == nil || len(config.Certificates) != 1 || config.ServerName != "broker" {
		t.Errorf("%+v", config)
	}
	for _, wrong := range []table.TLS{{CAFile: key}, {CAFile: key + ".missing"}, {KeyFile: key}} {
		if _, err := TLSConfig(&wrong); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%+v: %v", wrong, err)
		}
	}
}
