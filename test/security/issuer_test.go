//go:build lab

package security

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lagscope/test/lab"
)

const (
	audience  = "kafka"
	shortLife = 5 * time.Second
)

// issuer is an OAuth token endpoint on loopback. The broker verifies its signatures with the keys it serves.
type issuer struct {
	url string
	key *rsa.PrivateKey
	// shortLived counts the tokens for the scope "short".
	shortLived atomic.Int32
}

func startIssuer(t *testing.T) *issuer {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	lab.Must(t, err)
	i := &issuer{key: key}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", i.serveToken)
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"keys": [{"kty": "RSA", "kid": "lab", "alg": "RS256", "e": "AQAB", "n": %q}]}`, encode(key.N.Bytes()))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	i.url = server.URL
	return i
}

func (i *issuer) serveToken(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	client, secret, _ := r.BasicAuth()
	if secret != password || !strings.HasPrefix(r.FormValue("scope"), "kafka") {
		http.Error(w, `{"error": "invalid_client"}`, http.StatusUnauthorized)
		return
	}
	life := time.Hour
	if r.FormValue("scope") == "kafka short" {
		life = shortLife
		i.shortLived.Add(1)
	}
	_, _ = fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": %.0f}`, i.token(client, life), life.Seconds())
}

func (i *issuer) token(subject string, life time.Duration) string {
	now := time.Now()
	claims := fmt.Appendf(nil, `{"sub": %q, "aud": %q, "iss": %q, "iat": %d, "exp": %d}`, subject, audience, i.url, now.Add(-2*time.Hour).Unix(), now.Add(life).Unix()+1)
	signed := encode([]byte(`{"alg": "RS256", "kid": "lab"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, _ := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, digest[:]) // It fails only for a key too short for the digest.
	return signed + "." + encode(signature)
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }
