//go:build lab

package security

import (
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"lagscope/internal/kafka/testca"
	"lagscope/test/lab"
)

// makeStores has OpenSSL and keytool write a key in the formats that users bring, and returns the directory.
func (w *world) makeStores(t *testing.T) string {
	t.Helper()
	client := w.ca.Issue("intermediate", testca.AsCA).Issue("root")
	dir := t.TempDir()
	for name, content := range map[string]string{"ca.pem": w.ca.CertPEM(), "cert.pem": client.CertPEM(), "key.pem": client.KeyPEM(), "password": password} {
		lab.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	script := exec.Command("sh", "-ec", `
		openssl pkcs8 -topk8 -in key.pem -passout file:password -out pkcs8.pem
		openssl ec -aes256 -in key.pem -passout file:password -out traditional.pem
		openssl pkcs12 -export -in cert.pem -inkey key.pem -passout file:password -out openssl.p12
		tool="keytool -J-XX:TieredStopAtLevel=1 -noprompt"
		for type in jks pkcs12; do
			$tool -importcert -alias ca -file ca.pem -storetype $type -storepass:file password -keystore trust.$type
			cp trust.$type both.$type
			$tool -importkeystore -srckeystore openssl.p12 -srcstorepass:file password -destkeystore both.$type -deststorepass:file password
		done`)
	script.Dir = dir
	lab.Output(t, script)
	return dir
}

func (w *world) testLogins(t *testing.T) {
	dir := w.makeStores(t) + "/"
	w.setPassword(t, "root", kadm.ScramSha256, password)
	w.setPassword(t, "root", kadm.ScramSha512, password)
	w.kdc.addUser(t, "root")
	w.kdc.addUser(t, "root/host")
	krb5 := "--sasl.kerberos-config-path=" + w.kdc.config
	stores := func(trust, key string) []string {
		return w.on("MUTUAL", "--tls.truststore-file="+dir+trust, "--tls.keystore-file="+dir+key, "--tls.keystore-password-file="+dir+"password")
	}
	env := []string{"SASL_USER_PASSWORD=" + password, "TLS_TRUSTSTORE_PASSWORD=" + password, "TLS_KEY_PASSWORD=" + password}
	exporters := map[string]*lab.Exporter{}
	for name, flags := range map[string][]string{
		"PEM":                  w.on("MUTUAL", "--tls.enabled", w.trust, "--tls.cert-file="+dir+"cert.pem", "--tls.key-file="+dir+"key.pem"),
		"encrypted PKCS8":      w.on("MUTUAL", w.trust, "--tls.cert-file="+dir+"cert.pem", "--tls.key-file="+dir+"pkcs8.pem"),
		"encrypted, old style": w.on("MUTUAL", w.trust, "--tls.cert-file="+dir+"cert.pem", "--tls.key-file="+dir+"traditional.pem"),
		"PKCS12":               stores("trust.pkcs12", "openssl.p12"),
		"one PKCS12":           stores("both.pkcs12", "both.pkcs12"),
		"JKS":                  stores("trust.jks", "both.jks"),
		"PLAIN as the charts pass it": w.on("LOGIN", "--tls.enabled", w.trust, "--tls.cert-file=absent", "--tls.key-file=absent",
			"--sasl.enabled", "--sasl.handshake=false", "--sasl.username=root", "--sasl.password="+password, "--sasl.mechanism=plain", "--sasl.oauthbearer-token-url="),
		"SCRAM-SHA-256": w.on("LOGIN", w.trust, "--sasl.mechanism=scram-sha256", "--sasl.username=root"),
		"SCRAM-SHA-512": w.on("LOGIN", w.trust, "--sasl.mechanism=scram-sha512", "--sasl.username=root", w.secret),
		"OAUTHBEARER": w.on("LOGIN", w.trust, "--sasl.mechanism=oauthbearer", "--sasl.username=root", "--sasl.oauthbearer-token-url="+w.issuer.url+"/token",
			"--sasl.oauthbearer-scopes=kafka,lag", "--sasl.oauthbearer-extensions=logicalCluster=lab"),
		"Kerberos password": w.on("KERBEROS", "--sasl.mechanism=gssapi", krb5, "--sasl.username=root"),
		"Kerberos as the chart passes it": w.on("KERBEROS", "--sasl.enabled", "--sasl.service-name=kafka", krb5, "--sasl.realm="+realm,
			"--sasl.keytab-path="+w.kdc.keytab(t, "root/host"), "--sasl.kerberos-auth-type=keytabAuth"),
	} {
		exporters[name] = startExporter(t, env, flags...)
	}
	for name, exporter := range exporters {
		t.Run(name, func(t *testing.T) { awaitLag(exporter.For(t)) })
	}
}

func certificateFlag(t *testing.T, client *testca.Identity) string {
	t.Helper()
	return "--tls.cert-file=" + lab.WriteFile(t, "client.pem", client.CertPEM()+client.KeyPEM())
}

func (w *world) testMistakes(t *testing.T) {
	plain := func(secret string) []string {
		return []string{"--sasl.mechanism=plain", "--sasl.username=root", secret}
	}
	kerberos := func(user string, flags ...string) []string {
		return w.on("KERBEROS", append(flags, "--sasl.kerberos-config-path="+w.kdc.config, "--sasl.username="+user)...)
	}
	w.kdc.addUser(t, "clumsy")
	expired := w.ca.Issue("root", func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) })
	for name, mistake := range map[string]struct {
		flags []string
		cause string
	}{
		"plaintext to a TLS port": {w.on("MUTUAL"), "expects TLS"},
		"TLS to a plaintext port": {w.on("PLAINTEXT", w.trust), "not seem to speak TLS"},
		"TLS to a SASL port":      {w.on("KERBEROS", w.trust), "not seem to speak TLS"},
		"unknown CA":              {w.on("LOGIN", "--tls.enabled"), "CA that is not trusted"},
		"wrong server name":       {w.on("LOGIN", w.trust, "--tls.server-name=other.test"), "for another name"},
		"no client certificate":   {w.on("MUTUAL", w.trust), "client certificate"},
		"foreign certificate":     {w.on("MUTUAL", w.trust, certificateFlag(t, testca.New(t, "other").Issue("root"))), "wants a client certificate"},
		"expired certificate":     {w.on("MUTUAL", w.trust, certificateFlag(t, expired)), "CN=root, expired on"},
		"no login":                {w.on("LOGIN", w.trust), "expects a SASL login"},
		"needless login":          {w.on("PLAINTEXT", plain(w.secret)...), "does not use SASL"},
		"wrong mechanism":         {w.on("KERBEROS", plain(w.secret)...), "the listener offers GSSAPI"},
		"wrong password":          {w.on("LOGIN", append(plain("--sasl.password=wrong"), w.trust)...), "refused the credentials"},
		"wrong Kerberos password": {kerberos("clumsy", "--sasl.password=wrong"), "Kerberos password is wrong"},
		"unknown principal":       {kerberos("nobody", w.secret), "does not know the user"},
		"wrong service name":      {kerberos("clumsy", w.secret, "--sasl.service-name=other"), "check --sasl.service-name"},
		"advertised address":      {w.on("ASTRAY"), "advertised.listeners"},
	} {
		t.Run(name, func(t *testing.T) { t.Log(w.awaitCheck(t, mistake.flags, false, mistake.cause)) })
	}
	t.Run("the exporter names the cause too", func(t *testing.T) {
		startExporter(t, nil, w.on("ASTRAY")...).AwaitLog("advertised.listeners")
	})
}

// replace swaps a file in one step, as Kubernetes and certificate managers do.
func replace(t *testing.T, path, content string) {
	t.Helper()
	lab.Must(t, os.Rename(lab.WriteFile(t, "new", content), path))
}

func (w *world) testRotation(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"certificate and CA": w.rotateCertificates, "password": w.rotatePassword,
		"token file": w.rotateTokenFile, "issued tokens": w.renewTokens, "keytab": w.rotateKeytab,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (w *world) rotateCertificates(t *testing.T) {
	oldCA := testca.New(t, "old CA")
	oldClient, newClient := oldCA.Issue("root"), w.ca.Issue("root")
	caFile, certFile := lab.WriteFile(t, "ca.pem", oldCA.CertPEM()), lab.WriteFile(t, "client.pem", oldClient.CertPEM()+oldClient.KeyPEM())
	exporter := startExporter(t, nil, w.on("MUTUAL", "--tls.ca-file="+caFile, "--tls.cert-file="+certFile)...)
	awaitDown(exporter, "CA that is not trusted")
	replace(t, caFile, w.ca.CertPEM())
	replace(t, certFile, newClient.CertPEM()+newClient.KeyPEM())
	awaitLag(exporter)
}

// rotatePassword relies on the broker, which makes SCRAM-SHA-256 connections log in again every few seconds.
func (w *world) rotatePassword(t *testing.T) {
	w.setPassword(t, "rotor", kadm.ScramSha256, "old")
	w.allow(t, "rotor", describeGroups(), describeTopics())
	file := lab.WriteFile(t, "password", "old")
	exporter := startExporter(t, nil, w.on("LOGIN", w.trust, "--sasl.mechanism=scram-sha256", "--sasl.username=rotor", "--sasl.password-file="+file)...)
	awaitLag(exporter)
	w.setPassword(t, "rotor", kadm.ScramSha256, password)
	awaitDown(exporter, "refused the credentials")
	replace(t, file, password)
	awaitLag(exporter)
}

func (w *world) rotateTokenFile(t *testing.T) {
	file := lab.WriteFile(t, "token", w.issuer.token("root", -time.Hour))
	exporter := startExporter(t, nil, w.on("LOGIN", w.trust, "--sasl.oauthbearer-token-file="+file)...)
	awaitDown(exporter, "refused the credentials")
	replace(t, file, w.issuer.token("root", time.Hour))
	awaitLag(exporter)
}

func (w *world) renewTokens(t *testing.T) {
	exporter := startExporter(t, nil, w.on("LOGIN", w.trust, "--sasl.mechanism=oauthbearer", "--sasl.username=root", w.secret,
		"--sasl.oauthbearer-token-url="+w.issuer.url+"/token", "--sasl.oauthbearer-scopes=kafka,short")...)
	exporter.Await("the first token to be long gone", func() error {
		if issued := w.issuer.shortLived.Load(); issued < 3 {
			return fmt.Errorf("%d tokens so far", issued)
		}
		return nil
	})
	awaitLag(exporter)
}

func (w *world) rotateKeytab(t *testing.T) {
	w.kdc.addUser(t, "root/rotor")
	outdated, current := w.kdc.keytab(t, "root/rotor"), w.kdc.keytab(t, "root/rotor")
	exporter := startExporter(t, nil, w.on("KERBEROS", "--sasl.kerberos-config-path="+w.kdc.config, "--sasl.keytab-path="+outdated)...)
	awaitDown(exporter, "keytab is out of date")
	lab.Must(t, os.Rename(current, outdated))
	awaitLag(exporter)
}
