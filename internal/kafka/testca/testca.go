// Package testca issues throwaway certificates for tests.
package testca

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// Identity is a certificate with its key. Any of them can issue others.
type Identity struct {
	Certificate *x509.Certificate
	Key         *ecdsa.PrivateKey
	// Issuer is nil for a root.
	Issuer *Identity

	t testing.TB
}

// New returns a root CA.
func New(t testing.TB, name string) *Identity {
	t.Helper()
	return issue(t, nil, name, AsCA)
}

// AsCA makes an issued certificate an intermediate CA.
func AsCA(template *x509.Certificate) {
	template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
}

// Issue returns a certificate for 127.0.0.1 that is valid for a year, unless changes say otherwise.
func (i *Identity) Issue(name string, changes ...func(*x509.Certificate)) *Identity {
	i.t.Helper()
	return issue(i.t, i, name, changes...)
}

func issue(t testing.TB, issuer *Identity, name string, changes ...func(*x509.Certificate)) *Identity {
	t.Helper()
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		BasicConstraintsValid: true,
	}
	for _, change := range changes {
		change(template)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	parent, parentKey := template, key
	if issuer != nil {
		parent, parentKey = issuer.Certificate, issuer.Key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	return &Identity{Certificate: certificate, Key: key, Issuer: issuer, t: t}
}

// CertPEM returns the certificate, followed by those of its intermediate CAs.
func (i *Identity) CertPEM() string {
	text := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate.Raw}))
	if i.Issuer != nil && i.Issuer.Issuer != nil {
		text += i.Issuer.CertPEM()
	}
	return text
}

// KeyDER returns the key as PKCS#8.
func (i *Identity) KeyDER() []byte {
	der, err := x509.MarshalPKCS8PrivateKey(i.Key)
	must(i.t, err)
	return der
}

// KeyPEM returns the key as unencrypted PKCS#8.
func (i *Identity) KeyPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: i.KeyDER()}))
}

// Server returns the settings of a server with this certificate. If clientCA is not nil, it demands a certificate from that CA.
func (i *Identity) Server(clientCA *Identity) *tls.Config {
	pair, err := tls.X509KeyPair([]byte(i.CertPEM()), []byte(i.KeyPEM()))
	must(i.t, err)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	if clientCA != nil {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AddCert(clientCA.Certificate)
	}
	return config
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
